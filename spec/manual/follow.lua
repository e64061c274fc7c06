-- Follows a page to the letter: saves its files, runs its commands, and expects the lines it shows.
local fs = require "tidemark.util.fs"
local pages = require "spec.manual.pages"
local sandbox = require "spec.support.sandbox"
local setups = require "spec.manual.setups"

local M = {}

-- The manual's output is that of a user who works in this folder.
local HOME = "/home/alice"

local function save_files(box, page)
  for _, block in ipairs(page.blocks) do
    if pages.file_name(block) then
      box:write(pages.file_name(block), block.text)
    end
  end
end

local function take_step(box, step, mask)
  -- A plan measures nothing, so its figures never vary.
  local is_exact = not mask or step.command:find("^tidemark plan")
  local function shape(line)
    return ((is_exact and line or mask(line)):gsub("%s+", " "))
  end
  local result = box:run({ "bash", "-c", "exec 2>&1; set -o pipefail; " .. step.command })
  local output = result.stdout:gsub(box.dir:gsub("%p", "%%%0"), HOME)
  local context = ("$ %s\n%s"):format(step.command, output)
  assert(result.code == step.code, ("exit code %s:\n%s"):format(result.code, context))
  local found = 0
  for line in output:gmatch("[^\n]+") do
    local wanted = step.shown[found + 1]
    if wanted and shape(line) == shape(wanted) then
      found = found + 1
    end
  end
  local missing = step.shown[found + 1]
  assert(not missing, ("the page shows\n%s\nbut the output is\n%s"):format(missing, context))
end

-- A sandbox in which `tidemark` keeps to this machine, even if Slurm is installed.
function M.local_sandbox()
  local box = sandbox.new()
  box.program = sandbox.program
  box.env.PATH = os.getenv("PATH")
  box.env.TIDEMARK_SITE = box:write("here.lua", 'return tm.site { backend = "local" }')
  return box
end

-- `steps` are some of the page's, and by default all.
function M.page(box, page, steps)
  local setup = setups[page.path] or {}
  steps = steps or pages.steps(page)
  assert(#steps > 0, page.path .. " has no command to run")
  box.env.PATH = table.concat({ fs.dirname(box.program), box:path("bin"), box.env.PATH }, ":")
  if setup.files_from then
    save_files(box, pages.read(setup.files_from))
  end
  save_files(box, page)
  if setup.prepare then
    setup.prepare(box, page)
  end
  for _, step in ipairs(steps) do
    take_step(box, step, setup.mask)
  end
end

-- The pages that have commands to run in that place. The tutorial has a spec of its own.
function M.pages_for(place)
  local found = {}
  for _, page in ipairs(pages.all()) do
    local is_here = ((setups[page.path] or {}).place or "local") == place
    if is_here and page.path ~= "docs/tutorial.md" and #pages.steps(page) > 0 then
      table.insert(found, page)
    end
  end
  return found
end

return M
