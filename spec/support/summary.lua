-- A busted output handler that names what failed, ends with one count, and fails a run that executed nothing.
return function()
  local busted = require "busted"
  local handler = require("busted.outputHandlers.base")()

  busted.subscribe({"exit"}, function()
    for _, list in ipairs{handler.failures, handler.errors} do
      for _, failed in ipairs(list) do
        print(("FAILED %s\n  %s\n"):format(failed.name, tostring(failed.message):gsub("\n", "\n  ")))
      end
    end
    for _, pending in ipairs(handler.pendings) do print(("skipped: %s (%s)"):format(pending.name, pending.message)) end
    local failed = handler.failuresCount + handler.errorsCount
    print(("%d passed, %d failed, %d skipped"):format(handler.successesCount, failed, handler.pendingsCount))
    if handler.successesCount + failed == 0 then
      print("No spec was executed.")
      os.exit(1, true)
    end
    return nil, true
  end)
  return handler
end
