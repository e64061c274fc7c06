-- Watches a run until its trials end, for `status --watch` and `logs --follow`.
local core = require "tidemark.core"
local folders = require "tidemark.run.store.folder"
local follow = require "tidemark.run.follow"
local grid = require "tidemark.util.grid"
local hooks = require "tidemark.frontend.api.hooks"
local results = require "tidemark.results"
local runs = require "tidemark.frontend.api.run"
local status_text = require "tidemark.report.terminal.status"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

local STDOUT = 1

---The cursor cannot go back to lines that have left the screen.
local MOST_LINES = 20

local STALLED = "nothing more will happen by itself; to go on: "

local function is_unfinished(trial)
  return trial.status == "pending" or trial.status == "running"
end

---A search may yet give such a trial a point that --only matches.
---@param trial Trial
local function awaits_point(trial)
  return trial.status == "pending" and trial.step and not trial.step.is_chosen
end

---Tells a choice such as `size == "1M"` from one such as `status == "failed"`, which any trial may
---come to match.
---@param all Results
---@param only string|function|table
---@return boolean
local function matches_before_start(all, only)
  local source = results.source(all, all.run)
  local unstarted = tables.map(all.trials, function(trial)
    local planned = tables.merge(source.points[trial.point], { id = trial.id, run = trial.run })
    planned.point, planned.repetition = trial.point, trial.repetition
    planned.status, planned.attempts, planned.metrics = "pending", 0, {}
    return planned
  end)
  return results.filter(results.summarize(unstarted, source), only).trials[1] ~= nil
end

---@class WatchOptions
---@field only? string|function|table
---@field with_jobs? boolean
---@field is_printing? boolean  it ends early when nobody reads stdout any more
---@field on_status fun(status: Status, state: State, is_planned?: boolean)  for each new state
---@field on_look? fun(is_last: boolean)  after that, and several times a second in between

---@param folder Folder
---@param options WatchOptions
---@return Status status  the last
---@return string? advice  if trials are left that need `resume`
function M.run(folder, options)
  local only, status, has_ended, is_planned = options.only, nil, false, nil
  local follower <close> =
    follow.new(folder, hooks, { with_details = only ~= nil, with_jobs = options.with_jobs })
  while true do
    if follower:look() then
      local all
      status, all = runs.describe(folder, only, follower.state, follower.notes, follower.driver)
      if only and is_planned == nil then
        is_planned = matches_before_start(assert(all), only)
      end
      local may_go_on = not is_planned
        or tables.any(status.trials, is_unfinished)
        or tables.any(follower.state.trials, awaits_point)
      has_ended = status.finished or not may_go_on
      options.on_status(status, follower.state, is_planned)
    end
    local is_last = has_ended or follower.is_over
    if options.on_look then
      options.on_look(is_last)
    end
    if is_last or options.is_printing and core.system.is_unread(STDOUT) then
      local is_stalled = is_last and not has_ended
      return assert(status), is_stalled and STALLED .. folders.command("resume", folder.path) or nil
    end
    follower:pause()
  end
end

---@return fun(words: string) redraw  which replaces what it has drawn before
local function new_screen()
  local drawn = 0
  return function(words)
    local lines = words == "" and {} or text.lines(words)
    if #lines > MOST_LINES then
      local more = ("and %d more lines"):format(#lines - MOST_LINES + 1)
      lines = tables.extend(table.move(lines, 1, MOST_LINES - 1, 1, {}), { more })
    end
    local width = core.system.terminal_width(STDOUT) or 1
    terminal.write(drawn > 0 and ("\27[%dF\27[J"):format(drawn) or "")
    drawn = 0
    for _, line in ipairs(lines) do
      local shown = grid.clip(line, width)
      drawn = drawn + math.max(1, math.ceil(grid.width(shown) / width))
      terminal.write(shown .. "\n")
    end
  end
end

---Shows each change: in place on a terminal, and as a line with the time anywhere else.
---@param folder Folder
---@param only? string|function|table
---@return Status status, string? advice
function M.show(folder, only)
  local redraw = terminal.width(STDOUT) and new_screen()
  local shown
  local status, advice = M.run(folder, {
    only = only,
    with_jobs = true,
    is_printing = true,
    on_status = function(status)
      local words = redraw and status_text.whole(status) or status_text.line(status)
      if words ~= shown and redraw then
        redraw(words)
      elseif words ~= shown and not status.finished then
        terminal.emit(os.date("%H:%M:%S ") .. words)
      end
      shown = words
    end,
  })
  if redraw then
    redraw("")
  end
  return status, advice
end

---@param folder Folder
---@param only? string|function|table
---@param on_change fun(status: Status)  also gets the first status
---@param is_printing? boolean
---@return Status status, string? advice
function M.changes(folder, only, on_change, is_printing)
  local seen
  return M.run(folder, {
    only = only,
    with_jobs = true,
    is_printing = is_printing,
    on_status = function(status)
      local content = core.json.encode(status)
      if content ~= seen then
        seen = content
        on_change(status)
      end
    end,
  })
end

return M
