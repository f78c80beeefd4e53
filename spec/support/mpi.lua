-- Runs the command on several ranks of this machine.
local support = require "spec.support"

local mpi = {}

mpi.available = require("nephos.ranks.launch").library() ~= nil and os.execute("command -v mpirun >/dev/null") == true

-- The start of a shell command. Open MPI's own leaks are not ours to report, and a job that hangs must fail its spec.
function mpi.launcher(count)
  return "timeout 300 env OMP_NUM_THREADS=1 ASAN_OPTIONS=$ASAN_OPTIONS:detect_leaks=0 mpirun --allow-run-as-root "
    .. "--oversubscribe --bind-to none --mca pml ob1 --mca btl self,vader --mca odls_base_sigkill_timeout 0 "
    .. "-n " .. count
end

-- Like support.nephos: gives the exit status, standard output and standard error.
function mpi.nephos(count, ...)
  return support.shell(("%s %s </dev/null"):format(mpi.launcher(count), support.quoted(support.COMMAND, ...)))
end

return mpi
