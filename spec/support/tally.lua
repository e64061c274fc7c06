-- A Busted output handler for tools/run-specs. It prints only what did not pass, and at the end
-- writes "PASSED FAILED SKIPPED" to the file named by -Xoutput.
return function(options)
  local busted = require "busted"
  local handler = require("busted.outputHandlers.base")()
  local cluster_required = (os.getenv("CI") or "") ~= ""

  local function show(verdict, item)
    local message = tostring(item.message or ""):gsub("\n", "\n    ")
    io.write(("  %s: %s\n    %s\n"):format(verdict, item.name, message))
  end

  local function finish()
    local failed, skipped = 0, 0
    for _, item in ipairs(handler.pendings) do
      -- The samples are not in the repository, and Debian's newest Slurm is built without PMIx.
      local may_skip = item.name:find("#samples") or tostring(item.message):find("without PMIx")
      if cluster_required and item.name:find("#cluster") and not may_skip then
        failed = failed + 1
        show("FAILED, as CI may not skip it", item)
      else
        skipped = skipped + 1
        show("skipped", item)
      end
    end
    for _, items in ipairs({ handler.failures, handler.errors }) do
      for _, item in ipairs(items) do
        failed = failed + 1
        show("FAILED", item)
      end
    end
    local file <close> = assert(io.open(options.arguments[1], "w"))
    assert(file:write(("%d %d %d\n"):format(handler.successesCount, failed, skipped)))
    return nil, true
  end

  busted.subscribe({ "suite", "end" }, finish)
  return handler
end
