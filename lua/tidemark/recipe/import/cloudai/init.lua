-- Imports CloudAI's TOML files, which are tests, scenarios and systems.
local backends = require "tidemark.backend"
local chunks = require "tidemark.recipe.lua.chunks"
local fs = require "tidemark.util.fs"
local libraries = require "tidemark.recipe.import.cloudai.library"
local loader = require "tidemark.recipe.loader"
local problem = require "tidemark.util.problem"
local recipe = require "tidemark.recipe.import.cloudai.recipe"
local scenarios = require "tidemark.recipe.import.cloudai.scenario"
local sites = require "tidemark.recipe.site"
local systems = require "tidemark.recipe.import.cloudai.system"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local tests = require "tidemark.recipe.import.cloudai.test"
local text = require "tidemark.util.text"
local writer = require "tidemark.recipe.lua.writer"

local M = { tool = "CloudAI", takes = "a scenario or tests in TOML, a system, or their folders" }

---@class CloudaiContext  what all tests of one import share
---@field library CloudaiLibrary
---@field system CloudaiSystem
---@field mpi string
---@field tasks_per_node integer
---@field inventory fun(): Inventory?
---@field hook_seconds number
---@field pre_test? Written[]
---@field post_test? Written[]

---These system files have been read, so their warnings are not repeated when one is the site too.
---@type table<string, true>
local has_warned = {}

---@param path string
---@return boolean
function M.recognises(path)
  return libraries.is_toml(path) or fs.kind(path) == "directory" and #libraries.files_in(path) > 0
end

---@param path string  of a system file
---@return Site
function M.site(path)
  local library = libraries.open({ path })
  local file = library:system()
    or problem.usage("%s:1: a site needs a system file, with a scheduler", path)
  ---@cast file CloudaiFile
  local code = systems.site_code(systems.read(file.root))
  for _, warning in ipairs(has_warned[fs.absolute(path)] and {} or library.warnings) do
    terminal.say("warning: " .. warning)
  end
  has_warned[fs.absolute(path)] = true
  return sites.from_text(code, chunks.generated_from({ path }))
end

---@param backend? string
---@param site Site
---@return fun(): Inventory?  asks Slurm once, and only if a test needs to know
local function inventory_of(backend, site)
  local inventory, is_asked = nil, backend == "local"
  return function()
    if not is_asked then
      is_asked, inventory = true, backends.get("slurm").inventory(site)
    end
    return inventory
  end
end

---Without a scenario, one test is a recipe, and several are a suite.
---@param files CloudaiFile[]
---@param context CloudaiContext
local function code_of_tests(files, context)
  local members, seen = { { "name", "cloudai" } }, {}
  for _, file in ipairs(files) do
    local written = recipe.of(tests.alone(file, context), context)
    if #files == 1 then
      return writer.file(written)
    elseif seen[file.name] then
      file.root:at("name"):fail("the test at %s has this name too", seen[file.name]:position())
    end
    seen[file.name] = file.root
    local member = writer.record({ { "id", file.name }, { "recipe", written } })
    table.insert(members, { nil, member, from = file.root:position() })
  end
  return writer.file(writer.call("tm.suite", writer.record(members)))
end

---@param paths string[]
---@param flags ImportFlags
---@return Translation
function M.translate(paths, flags)
  local site_path = loader.site_path(flags.site)
  local is_system = site_path ~= nil and libraries.is_toml(site_path)
  local library = libraries.open(tables.extend({ is_system and site_path or nil }, paths))
  local scenario, alone = library:files_to_run()
  local first, file = scenario or alone[1], library:system()
  if not first then
    local advice = "add a scenario or a test; to run a recipe on a system, give that with --site"
    local names = text.printable(table.concat(paths, ", "))
    problem.usage("%s: there is nothing to run; %s", names, advice)
  end
  local system = systems.read(file and file.root or first.root:only(""))
  local system_path = file and fs.absolute(file.root.file.path)
  has_warned[system_path or ""] = true
  local site = flags.load_site()
  local site_tasks = (site.resources or {}).tasks_per_node
  local context = {
    library = library,
    system = system,
    mpi = system.mpi or site.mpi or "pmix",
    tasks_per_node = system.resources.tasks_per_node or math.tointeger(site_tasks) or 1,
    inventory = inventory_of(flags.backend or system.backend or site.backend, site),
    hook_seconds = 0,
  }
  local code, origins
  if scenario then
    code, origins = scenarios.code(scenario, context)
  else
    code, origins = code_of_tests(alone, context)
  end
  return {
    code = code,
    origins = origins,
    warnings = library.warnings,
    options = {
      site = not site_path and system_path or nil,
      backend = system.backend == "local" and "local" or nil,
      runs_dir = system.output_path,
    },
  }
end

return M
