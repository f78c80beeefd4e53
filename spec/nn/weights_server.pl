# Stands in for the hub on a loopback port, which it writes to the file "port" in the folder given. A request for
# /CASE/... gets the file CASE there as its whole response. It ends with its standard input.
use IO::Select;
use IO::Socket::INET;

my $listener = IO::Socket::INET->new(LocalAddr => "127.0.0.1", Listen => 4) or die $!;
open my $port, ">", "$ARGV[0]/port.new" or die $!;
print $port $listener->sockport;
close $port;
rename "$ARGV[0]/port.new", "$ARGV[0]/port";
until (grep { $_ != $listener } IO::Select->new($listener, \*STDIN)->can_read) {
  my $client = $listener->accept;
  my ($case) = <$client> =~ m{^GET /(\w+)};
  while (<$client>) { last if /^\r?$/ }
  open my $response, "<:raw", "$ARGV[0]/$case" or next;
  $client->print(readline $response);
}
