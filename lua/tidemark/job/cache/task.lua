-- Runs the programs of one fetch. Meanwhile it shows progress, renews the lease and obeys Ctrl-C.
local address = require "tidemark.job.cache.address"
local core = require "tidemark.core"
local grid = require "tidemark.util.grid"
local problem = require "tidemark.util.problem"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"
local units = require "tidemark.util.units"

local M = {}

local REDRAW_GAP, SHORTEST_LINE_GAP = 0.1, 10
local STDERR_LINES_SHOWN = 6

---@class FetchTask
---@field source string
---@field tell? fun(message: string)
---@field guard core.SignalGuard
---@field lease? Lease
---@field dir string  its work folder, while it holds the lease
---@field activity? string
---@field amount? fun(): string
---@field began number
---@field shown_at number
local FetchTask = {}
FetchTask.__index = FetchTask

---@param asset Asset
---@param options FetchOptions
---@return FetchTask
function M.new(asset, options)
  local task = { source = asset.source, tell = options.tell, guard = core.signals.catch() }
  return setmetatable(task, FetchTask)
end

function FetchTask:__close()
  terminal.clear()
  self.guard:close()
end

---@param activity string  such as "downloading"; the source follows it
---@param amount? fun(): string  how far it has come
function FetchTask:begin(activity, amount)
  self.activity, self.amount = activity, amount
  self.began = core.system.monotonic()
  self.shown_at = self.began
  if self.tell then
    self.tell(("%s %s"):format(activity, self.source))
  end
end

function FetchTask:show()
  local now = core.system.monotonic()
  if not self.tell or not self.activity or now - self.shown_at < REDRAW_GAP then
    return
  end
  local width, elapsed = terminal.width(), now - self.began
  if not width and now - self.shown_at < math.max(SHORTEST_LINE_GAP, elapsed / 10) then
    return
  end
  local news = units.format_time(math.floor(elapsed))
  if self.amount then
    news = ("%s, %s"):format(self.amount(), news)
  end
  local line = text.printable(("[%s] %s %s"):format(news, self.activity, self.source))
  if width then
    terminal.redraw(grid.clip(line, width - 1))
  else
    self.tell(line)
  end
  self.shown_at = now
end

---Long work must call this often, or Ctrl-C is not noticed and the lease runs out.
function FetchTask:tick()
  if self.guard:received() then
    problem.raise("EINTR", "interrupted")
  end
  if self.lease then
    self.lease:beat()
  end
  self:show()
end

---@param seconds number
function FetchTask:pause(seconds)
  local deadline = core.system.monotonic() + seconds
  while core.system.monotonic() < deadline do
    core.process.wait({}, REDRAW_GAP)
    self:tick()
  end
end

---@class CommandOptions
---@field cwd? string  by default the work folder
---@field env? table<string, string|false>  changes; false unsets
---@field stdin? string
---@field code? string  of the problem that `run` raises; by default "EIO"

---@param argv string[]
---@param options? CommandOptions
---@return core.ProcessResult
function FetchTask:try(argv, options)
  options = options or {}
  local env = core.system.environment()
  for name, value in pairs(options.env or {}) do
    env[name] = value or nil
  end
  local settings = { cwd = options.cwd or self.dir, env = env, stdin = options.stdin, sweep = true }
  local spawned, message, code = core.process.spawn(argv, settings)
  local child <close> = problem.check(spawned, ("cannot run %s"):format(message), code)
  local ok, raised = pcall(function()
    while not child:result() do
      self:tick()
      core.process.wait({ child }, REDRAW_GAP)
    end
  end)
  if not ok then
    -- TERM first lets a runtime remove its temporary files.
    child:stop()
    while not child:result() do
      core.process.wait({ child })
    end
    error(raised, 0)
  end
  return assert(child:result())
end

---@param program string
---@param result core.ProcessResult
---@return string message  with the end of the program's stderr
function M.failure_message(program, result)
  local lines = text.split(address.redact(result.stderr), "\r\n")
  local parts = { ("%s failed with exit code %d"):format(program, result.code) }
  for index = math.max(1, #lines - STDERR_LINES_SHOWN + 1), #lines do
    parts[#parts + 1] = text.printable((lines[index]:gsub("\27%[[%d;]*m", "")))
  end
  return table.concat(parts, "\n  ")
end

---Like `try`, but a failure raises.
---@param argv string[]
---@param options? CommandOptions
---@return string stdout
function FetchTask:run(argv, options)
  local result = self:try(argv, options)
  if result.code ~= 0 then
    problem.raise(options and options.code or "EIO", M.failure_message(argv[1], result))
  end
  return result.stdout
end

return M
