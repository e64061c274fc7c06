-- A run folder is the only state that a run has. docs/reference/run-folder.md gives its format.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"
local leases = require "tidemark.util.lease"
local lfs = require "lfs"
local problem = require "tidemark.util.problem"
local shape = require "tidemark.run.store.shape"
local shapes = require "tidemark.run.store.shapes"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

---A run gets the second format when it is first revised, or if its `expect` has fields that 0.1.0
---lacks, so that 0.1.0 says why it cannot read it.
M.FORMAT, M.REVISED_FORMAT = 1, 2
M.HOME = "tidemark-runs"

---@class Manifest  run.json
---@field format integer
---@field tidemark string
---@field run string
---@field name string
---@field description? string
---@field tags table<string, string>
---@field created number
---@field user? string
---@field uid integer
---@field host string
---@field path string  where it was made
---@field inode integer  of the folder
---@field birth? string  when the folder was made, if its file system says
---@field job_name string  unique to the run; the names of its jobs start with it
---@field anchored boolean  its scripts hold its path
---@field backend string
---@field site table
---@field prices? FrozenPrices  absent where jobs cost nothing
---@field policy Policy
---@field secrets string[]
---@field measure Measure
---@field paired? { axis: string, threshold: number }
---@field against? GateSettings
---@field is_diagnosis? boolean  its settings are in the journal

---@class FrozenPoint: PointDescription  as plan.json holds it; a build has no params or nodes
---@field request Request
---@field class? string  of the site, if its node entry names one
---@field span? integer  as in Pin
---@field script? string  as in PlannedPoint
---@field default_partition? string  as in PlannedPoint
---@field group integer  equal for points whose jobs can be in one array
---@field guest? boolean  in a pack, it shares an allocation with points on other hosts
---@field steps? integer  that it then starts; absent if its script has fixed hosts, as in 0.1.0
---@field standby? boolean  its node was out of service, and it has a script for when that is back
---@field expected_failure? string  why it is known to fail
---@field digest? string  of its job without the limits; 0.1.0 wrote none
---@field revision? integer  that wrote its script, unless that is the first one
---@field replaced? boolean  a revision has taken it out of the run
---@field search? PointSearch
---@field pairing? PointPairing
---@field environment? table<string, any>  its name and values
---@field metric_files? table<string, string>
---@field container? table
---@field datasets? table

---@class FrozenPlan  plan.json
---@field points FrozenPoint[]
---@field builds FrozenPoint[]
---@field assets Asset[]
---@field scalings? Scaling[]

---@class Folder
---@field path string  absolute
---@field manifest Manifest
---@field frozen? FrozenPlan
---@field revision? integer  the driver that last revised the run, when its journal was read
---@field has_fresh_inputs? boolean  it was just made, so its images and datasets need no check
---@field cluster? Cluster  the plan's, or else asked for when a function first needs it
---@field declared? table<string, true>  the names of all parameters
local Folder = {}
Folder.__index = Folder

---@param path string
---@param complaint? string
local function refuse_if(path, complaint)
  if complaint then
    problem.raise("EJOURNAL", ("%s is damaged: %s"):format(path, complaint))
  end
end

---@param path string
---@param expected core.Shape
---@param shared? table<string, table>  fields whose equal values are decoded once
---@param content? string  by default it is read
---@return table
local function read_json(path, expected, shared, content)
  if not content then
    local read, failure = fs.read(path)
    content = problem.check(read, failure, "EJOURNAL")
  end
  local value, message = core.json.decode(content, nil, shared)
  refuse_if(path, message or shape.complaint(expected, value))
  return value
end

---@param path string
---@return Folder
local function open_at(path)
  fs.refresh(path)
  local file = path .. "/run.json"
  local manifest = read_json(file, shapes.any_manifest)
  if manifest.format > M.REVISED_FORMAT then
    local message = "%s has format %s; it needs a newer Tidemark (it was made by %s)"
    problem.usage(message, path, manifest.format, text.printable(manifest.tidemark))
  end
  refuse_if(file, shape.complaint(shapes.manifest, manifest))
  local absolute = problem.check(core.system.realpath(path))
  return setmetatable({ path = absolute, manifest = manifest }, Folder)
end

---@param name string  of a recipe
---@return string slug  fit for the name of a folder or a job
function M.slug(name)
  return (name:gsub("[^%w_.-]+", "-"):gsub("^[.-]+", ""):sub(1, 48):gsub("^$", "run"))
end

---@param name string  of a recipe
---@param home? string
---@return string path  that is not taken just now
function M.default_path(name, home)
  local stem = ("%s/%s-%s"):format(home or M.HOME, M.slug(name), os.date("%Y%m%d-%H%M%S"))
  local path, count = stem, 1
  while fs.kind(path) do
    count = count + 1
    path = ("%s-%d"):format(stem, count)
  end
  return path
end

---@param home? string
---@return Folder[] folders  oldest first
---@return string[] complaints  about the runs that cannot be opened
function M.list(home)
  home = home or M.HOME
  local complaints = {}
  ---@type Folder[]
  local folders = tables.map(fs.list(home), function(name)
    local path = home .. "/" .. name
    local folder, failure = problem.attempt(open_at, path)
    if failure and fs.kind(path .. "/run.json") then
      table.insert(complaints, failure.message)
    end
    return folder
  end)
  table.sort(folders, function(a, b)
    return a.manifest.created < b.manifest.created
  end)
  return folders, complaints
end

---Finds the newest run. One that cannot be opened counts too, since a command that is meant for it
---would otherwise act on an older one.
---@return string path
local function newest_path()
  local newest, newest_time = nil, -math.huge
  for _, name in ipairs(fs.list(M.HOME)) do
    local path = M.HOME .. "/" .. name
    local ok, folder = pcall(open_at, path)
    local time = ok and folder.manifest.created
    if not ok and fs.kind(path .. "/drivers") then
      -- This clock has whole seconds only, so the end of that second is used.
      time = lfs.attributes(path, "modification") + 1
    end
    if time and time >= newest_time then
      newest, newest_time = path, time
    end
  end
  local advice = ("there is no run in %s; name a run folder"):format(M.HOME:gsub("^[^/]", "./%0"))
  local nearby = not newest and M.list(".") or {}
  if nearby[1] then
    advice = ("%s, such as %s"):format(advice, text.printable(fs.relative(nearby[#nearby].path)))
  end
  return problem.check(newest, advice, "EUSAGE")
end

---@param path string  which need not exist
---@return string? root  of the run folder that is or holds it
function M.enclosing(path)
  local real = core.system.realpath(path)
  if real and fs.kind(real .. "/run.json") and fs.kind(real .. "/drivers") then
    return real
  end
  local parent = fs.dirname(real or path)
  return parent ~= (real or path) and M.enclosing(parent) or nil
end

---@param given string  not a run folder, but perhaps a recipe's name or file
---@return string advice
local function advice_for(given)
  local name = fs.basename(given):gsub("%.lua$", "")
  local namesakes = tables.filter(M.list(), function(folder)
    return folder.manifest.name == name
  end)
  if #namesakes == 0 then
    return "`tidemark runs` lists those here"
  end
  local path = text.printable(fs.relative(namesakes[#namesakes].path))
  return ("the newest run of that recipe is %s"):format(path)
end

---@param given? string  a path, or a name under tidemark-runs; by default the newest there
---@return Folder
function M.open(given)
  given = given or newest_path()
  fs.refresh(fs.dirname(given), given)
  local path = fs.kind(given) and given or M.HOME .. "/" .. given
  if fs.kind(path .. "/drivers") and not fs.kind(path .. "/run.json") then
    local advice = "unless it is being made just now, remove it and run again"
    problem.usage("%s was left half made, before anything was submitted; %s", given, advice)
  elseif not fs.kind(path .. "/run.json") then
    problem.usage("%s is not a run folder; %s", given, advice_for(given))
  end
  return open_at(path)
end

---A run that is named twice is opened once, since its trials would otherwise count twice.
---@param paths string[]
---@return Folder[]
function M.open_each(paths)
  return tables.map(tables.group(tables.map(paths, M.open), tables.field("path")), tables.field(1))
end

---Tells whether this user made this very folder. A copy from elsewhere can hold any code and name
---any program, so looking at one must run nothing from it. The folder's birth time is compared too,
---since whoever made the copy could guess its inode.
---@return boolean
function Folder:is_own()
  local facts = lfs.attributes(self.path)
  local birth = core.system.birth(self.path)
  return facts.uid == core.system.identity().uid
    and facts.ino == self.manifest.inode
    and (not birth or birth == self.manifest.birth)
end

---@param path string
---@return boolean is_older  that file was written after the run was made
function Folder:is_older_than(path)
  return (lfs.attributes(path, "modification") or 0) > self.manifest.created
end

---A revision's files never change, so a reader's plan always fits the journal that it has read.
---@param revision Revision
function Folder:follow(revision)
  if revision.number ~= self.revision then
    self.manifest = tables.merge(self.manifest, revision.manifest)
    self.revision, self.frozen, self.declared = revision.number, nil, nil
  end
end

---@param name string  of a file that each revision writes anew
---@return string path
function Folder:current(name)
  return (self.revision and leases.dir(self.path, self.revision) or self.path) .. "/" .. name
end

---@param unit FrozenPoint
---@return string script  its path inside the run folder
function M.script(unit)
  return ("scripts/%s.sh"):format(
    unit.revision and unit.id .. "." .. unit.revision or unit.script or unit.id
  )
end

---@param unit FrozenPoint
---@return string script
function Folder.script(_, unit)
  return M.script(unit)
end

---@return Invocation? invocation  nil in a folder of 0.1.0
function Folder:invocation()
  local path = self:current("invocation.json")
  return fs.kind(path) and read_json(path, shapes.invocation) or nil
end

---@param path string
---@param content? string  by default it is read
---@return FrozenPlan
function M.parse_plan(path, content)
  local plan = read_json(path, shapes.plan, { nodes = {}, container = {}, datasets = {} }, content)
  for _, units in ipairs({ plan.points, plan.builds }) do
    for _, unit in ipairs(units) do
      unit.request = plan.requests[unit.request]
      if not unit.request or unit.request.nodelist == "any" then
        refuse_if(path, ("the request of %s is missing"):format(text.printable(unit.id)))
      end
    end
  end
  return plan
end

---@return FrozenPlan
function Folder:plan()
  self.frozen = self.frozen or M.parse_plan(self:current("plan.json"))
  return self.frozen
end

---@param trial Trial
---@return FrozenPoint point  or build, that the trial runs
function Folder:unit(trial)
  local field = trial.kind == "build" and "builds" or "points"
  local unit = self:plan()[field][trial.point]
  if not unit then
    local complaint = "%s[%d] is missing, and the journal has it for trial %s"
    refuse_if(self:current("plan.json"), complaint:format(field, trial.point - 1, trial.id))
  end
  return unit
end

---@param trial Trial
---@param serial integer
---@return string dir  inside the run folder
function M.attempt_dir(trial, serial)
  return ("trials/%s.%d"):format(trial.id, serial)
end

---@param attempt Attempt|{ trial: Trial, serial: integer }
---@return string
function Folder:attempt_path(attempt)
  return self.path .. "/" .. M.attempt_dir(attempt.trial, attempt.serial)
end

---Returns the file for Slurm's own messages about a job.
---@param submission Submission
---@param element integer|string
---@return string
function Folder:log_path(submission, element)
  local suffix = submission.size > 1 and "." .. element or ""
  return self.path .. "/logs/" .. submission.name .. suffix .. ".log"
end

---@param attempt Attempt
---@return Launch
function Folder:launch(attempt)
  local trial = attempt.trial
  return {
    script = self:script(self:unit(trial)),
    dir = M.attempt_dir(trial, attempt.serial),
    trial = trial.id,
    repetition = trial.repetition,
    attempt = trial.attempts + 1,
    after = tables.map(attempt.awaits or {}, function(before)
      return M.attempt_dir(before.trial, before.serial)
    end),
  }
end

---Only the driver writes events, so other processes leave their requests as files.
---@param request table
function Folder:leave_request(request)
  local identity = core.system.identity()
  local name = ("%.6f-%s-%d.json"):format(core.system.now(), identity.host, identity.pid)
  local path = self.path .. "/requests/" .. name
  problem.check(fs.replace(path, core.json.encode(request)))
end

---@return boolean
function Folder:has_requests()
  return fs.glob(self.path, "requests/*.json")[1] ~= nil
end

---@param handle fun(request: table)
---@return boolean any
function Folder:take_requests(handle)
  local paths = fs.glob(self.path, "requests/*.json")
  for _, path in ipairs(paths) do
    handle(read_json(path, shapes.cancel_request))
    os.remove(path)
  end
  return #paths > 0
end

---@param verb string
---@param dir string
---@return string command  ready to paste
function M.command(verb, dir)
  return ("tidemark %s %s"):format(verb, core.template.quote(fs.relative(dir)))
end

return M
