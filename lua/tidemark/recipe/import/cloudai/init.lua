-- CloudAI's files: tests, scenarios and systems, in TOML.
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

---The system files that have been read, so that none is warned about again as the site.
---@type table<string, true>
local is_told = {}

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
  local system = systems.read(file.root)
  for _, node in ipairs(systems.beyond_a_site(system)) do
    node:warn("a site cannot hold this, so it has an effect only on CloudAI's own tests")
  end
  for _, warning in ipairs(is_told[fs.absolute(path)] and {} or library.warnings) do
    terminal.say("warning: " .. warning)
  end
  is_told[fs.absolute(path)] = true
  return sites.from_text(systems.site_code(system), chunks.generated_from({ path }))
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
  local scenario, alone = library:subject()
  local first, file = scenario or alone[1], library:system()
  if not first then
    local advice = "add a scenario or a test; to run a recipe on a system, give that with --site"
    problem.usage(
      "%s: there is nothing to run; %s",
      text.printable(table.concat(paths, ", ")),
      advice
    )
  end
  local system = systems.read(file and file.root or first.root:only(""))
  local system_path = file and fs.absolute(file.root.file.path)
  is_told[system_path or ""] = true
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
