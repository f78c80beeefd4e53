local cjson = require "cjson"
local drawn_catalogue = require "spec.support.drawn_catalogue"
local labels = require "nephos.ceilo.labels"
local page = require "nephos.ceilo.report.page"
local support = require "spec.support"

local HOSTILE = [[</script><img src=x onerror="console.error('ran')">'Ω]]

-- Under this policy, any request that the page makes is refused with a message on the console.
local PROBE = [[
<meta http-equiv="Content-Security-Policy"
  content="default-src 'none'; img-src data:; style-src 'unsafe-inline'; script-src 'unsafe-inline'">
<script>
addEventListener("load", () => {
  const all = selector => [...document.querySelectorAll(selector)];
  const fields = all('input[aria-label="Name of cluster 2"]');
  if (!sessionStorage.typed) {
    fields[0].value = sessionStorage.typed = 'rain <b>"Ω"';
    fields[0].dispatchEvent(new Event("input", {bubbles: true}));
    return location.reload();
  }
  all(".group").forEach(group => group.style.contentVisibility = "visible");
  const column = place => all("#clusters tbody tr").map(row => row.cells[place]);
  all("#clusters thead button").find(button => button.textContent === "Observed time").click();
  console.log("found " + JSON.stringify({
    typed: fields.map(field => field.value),
    stored: all("#names tbody th")[0].textContent,
    order: column(0).map(cell => cell.textContent),
    charts: all("#cluster-1 svg").filter(svg => svg.querySelector(".bars, .dots, .spot").getBBox().y >= 0
      && svg.clientWidth > 100 && svg.clientHeight > 100).length,
    broken: all("img").filter(image => !image.naturalWidth).length,
    images: all("img").length,
    mapAspect: all("#cluster-1 .map svg").map(svg => svg.clientWidth / svg.clientHeight)[0],
    overflow: document.documentElement.scrollWidth - innerWidth,
  }) + " end");
});
</script>]]

local function console_of(path, folder)
  local command = ("env -u LD_PRELOAD timeout 120 chromium --headless --no-sandbox --disable-gpu --no-first-run "
    .. "--disable-background-networking --host-resolver-rules='MAP * ~NOTFOUND' --enable-logging=stderr "
    .. "--virtual-time-budget=5000 --window-size=500,800 --dump-dom %s 2>&1 >/dev/null")
    :format(support.quoted("--user-data-dir=" .. folder .. "/profile", "file://" .. path))
  local process <close> = assert(io.popen(command))
  local messages = {}
  for line in process:lines() do messages[#messages + 1] = line:match(":CONSOLE.-%] (.*)") end
  return messages
end

describe("the report in a browser", function()
  it("draws, sorts and keeps a typed name over a reload, with no error and no request", function()
    if not os.execute("command -v chromium >/dev/null") then pending("no chromium") end
    local catalogue, model = drawn_catalogue{stations = {{HOSTILE, 50, 8}, {"b", 52, 10}}, days = 12, step = 9,
      slices = 6, clusters = 4}
    local names = labels.from_entries({{model = catalogue.fingerprint, cluster = 1, name = HOSTILE}},
      catalogue.fingerprint)
    local text, sheets = page(catalogue, names, model, "report.tables")
    local folder, head = support.folder(), text:find("<title>", 1, true)
    local messages =
      console_of(support.write(folder .. "/report.html", text:sub(1, head - 1) .. PROBE .. text:sub(head)), folder)
    assert.equal(1, #messages, table.concat(messages, "\n"))

    local found, shares, order = cjson.decode(messages[1]:match("found (.*) end")), sheets[1].rows, {}
    table.sort(shares, function(a, b) return a.percent > b.percent end)
    for i, row in ipairs(shares) do order[i] = row.cluster end
    assert.near(1.25, found.mapAspect, 0.02)
    assert.is_true(found.overflow <= 0)
    assert.same({{'rain <b>"Ω"', 'rain <b>"Ω"'}, HOSTILE, order, 7, 0, select(2, text:gsub("<img ", ""))},
      {found.typed, found.stored, found.order, found.charts, found.broken, found.images})
  end)
end)
