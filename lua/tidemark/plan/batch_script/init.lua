-- Lets `run` be a batch script of the user's, which then runs as it would under sbatch: once, and
-- with the resources of its #SBATCH lines. A script that ran well as each task keeps running so.
local core = require "tidemark.core"
local directives = require "tidemark.plan.batch_script.directives"
local fs = require "tidemark.util.fs"
local nesting = require "tidemark.job.nesting"
local origin = require "tidemark.recipe.lua.origin"
local recipes = require "tidemark.recipe"
local search = require "tidemark.plan.batch_script.search"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local quote = core.template.quote

---@class BatchScript
---@field title string
---@field run string|(string|number)[]  in place of the recipe's
---@field opening string  shell code that goes before the command
---@field levels { fields: table, place: Place }[]  the resources of its #SBATCH lines
---@field shares_folder boolean  its trials work in one folder, so they must take turns
---@field checks_launchers? LauncherChecks
---@field ignored string[]  the flags in those lines that Tidemark sets itself

---@param recipe Recipe
---@return SearchedFolder
local function folder_of(recipe)
  local place = recipes.place(recipe)
  return { recipe = recipe, dir = place:at("run"):dir(), files_dir = place:at("files"):dir() }
end

---@param run string|(string|number)[]
---@return string script
local function as_script(run)
  if type(run) == "string" then
    return search.without_placeholders(run)
  end
  local words = tables.map(run, function(word)
    return quote(search.without_placeholders(text.scalar(word)))
  end)
  return table.concat(words, " ")
end

---@class Head  the start of a command that calls a script
---@field caller? string  "sbatch", "bash" or "sh"
---@field word string  as it is written
---@field rest string|(string|number)[]

local IS_CALLER = tables.set({ "sbatch", "bash", "sh" })

---@param run string|(string|number)[]
---@return Head? head  nil if the script is not named by a plain word
local function head_of(run)
  if type(run) == "table" then
    local at = IS_CALLER[run[1]] and 2 or 1
    local rest = table.move(run, at + 1, #run, 1, {})
    return run[at] and { caller = at == 2 and run[1] or nil, word = tostring(run[at]), rest = rest }
  end
  local caller, after = run:match("^%s*(%a+)[ \t]+(.*)$")
  local word, rest = (IS_CALLER[caller] and after or run):match("^%s*([^%s;&|<>()'\"]+)(.*)$")
  return word and { caller = IS_CALLER[caller] and caller or nil, word = word, rest = rest }
end

---Tells whether the shell could not start the script in an attempt's folder that nothing prepares.
---@param head Head
---@param script UserScript
---@return boolean
local function needs_new_head(head, script)
  local is_bare = not head.word:find("/")
  if script.path and not head.word:find("^[/{]") then
    return not (is_bare and fs.which(head.word))
  end
  return not head.caller and (is_bare or not script.is_executable)
end

---@param head Head
---@param script UserScript
---@return string|(string|number)[] run  which needs neither the PATH nor an executable file
local function with_new_head(head, script)
  local program, argument = script.content:match("^#![ \t]*(%S+)[ \t]*([^\n]*)")
  local words = { program or "bash", argument and argument:match("^.*%S") }
  if head.caller and head.caller ~= "sbatch" then
    words = { head.caller }
  end
  words[#words + 1] = script.path or head.word
  words = tables.map(words, function(word)
    return ((type(head.rest) == "string" and quote(word) or word):gsub("{{", '{{"{{"}}'))
  end)
  local rest = head.rest
  if type(rest) == "string" then
    return table.concat(words, " ") .. rest
  end
  return tables.extend(words, rest)
end

---@param script UserScript
---@param line integer
---@return Place
local function place_in(script, line)
  return origin.named(("%s:%d"):format(script.title, line))
end

---@param script UserScript
local function check_encoding(script)
  if script.content:find("^\239\187\191") then
    place_in(script, 1):fail("the script begins with a byte-order mark; save it without one")
  elseif script.content:find("^[^\n]*\r") then
    place_in(script, 1):fail("the script has DOS line breaks; convert it with dos2unix")
  end
end

---@param script UserScript
---@return { fields: table, place: Place }[] levels, string[] ignored
local function resources_of(script)
  local read, message, line = directives.read(script.content)
  local levels, ignored
  if read then
    levels, ignored, line = directives.resources(read)
  end
  if not levels then
    place_in(script, line --[[@as integer]]):fail("%s", message or ignored)
  end
  return tables.map(levels or {}, function(level)
    return { fields = level.fields, place = place_in(script, level.line) }
  end),
    ignored --[[@as string[] ]]
end

local GIVES_TASKS = { "count", "max_count", "nodelist", "tasks", "tasks_per_node", "gpus_per_task" }

---@param variant Variant
---@return boolean
local function may_have_several_tasks(variant)
  return (variant.pairs or variant.groups) ~= nil
    or tables.any(GIVES_TASKS, function(name)
      local setting = variant.resources[name]
      return setting and setting.value and setting.value ~= 1
    end)
end

---@param recipe Recipe
---@param variants Variant[]
---@param findings Findings
---@return UserScript? script  that would hang or be repeated if each task ran it
local function unfit_for_tasks(recipe, variants, findings)
  if recipe.launcher then
    return nil
  end
  local has_copies = not recipe.on and tables.any(variants, may_have_several_tasks)
  return not (recipe.env or {}).SLURM_OVERLAP and findings.waits
    or has_copies and findings.repeats
    or nil
end

---@param recipe Recipe
---@param variants Variant[]
---@param folder SearchedFolder
---@return UserScript? script, Head? head  if the command must be written anew
local function choose(recipe, variants, folder)
  local command, head = as_script(recipe.run), head_of(recipe.run)
  local named = head and search.find(folder, search.without_placeholders(head.word))
  if head and head.caller == "sbatch" then
    return #core.template.commands(command) == 1 and named or nil, head
  end
  local findings = search.follow(folder, command)
  local unfit = unfit_for_tasks(recipe, variants, findings)
  if not (head and named and needs_new_head(head, named)) then
    return unfit
  elseif recipe.setup or (recipe.env or {}).PATH and not head.word:find("/") then
    -- These may let the shell find the script, and a setup may bring a copy that it has changed.
    local setup = text.canonical(recipe.setup or "")
    local is_brought = setup:find(fs.basename(head.word), 1, true) or setup:find("recipe_dir")
    return unfit, not is_brought and head or nil
  end
  return (search.has_directives(named.content) or findings.launches) and named or nil, head
end

---@param recipe Recipe
---@param variants Variant[]  as they are without a batch script
---@return BatchScript? batch  nil unless `run` is one
function M.of(recipe, variants)
  local launcher = type(recipe.launcher) == "table" and recipe.launcher[1] or recipe.launcher
  local is_placed = (recipe.on or "first") ~= "first" or (launcher or "none") ~= "none"
  local run = recipe.run
  if type(run) == "function" or is_placed or recipe.container then
    return nil
  elseif table.concat(type(run) == "table" and run or { run }):find("\0", 1, true) then
    -- Planning refuses such a command later, and names the place.
    return nil
  end
  local folder = folder_of(recipe)
  local script, head = choose(recipe, variants, folder)
  if not script then
    return nil
  end
  check_encoding(script)
  local levels, ignored = resources_of(script)
  run = head and with_new_head(head, script) or run
  -- With `files` or `setup`, the script's input is in the attempt's folder.
  local starts_beside_recipe = head
    and not head.word:find("^[/{]")
    and not (recipe.files or recipe.setup)
  return {
    title = script.title,
    run = run,
    opening = ("export SLURM_SUBMIT_DIR=%s; %s"):format(
      quote(folder.dir),
      starts_beside_recipe and 'cd "$SLURM_SUBMIT_DIR"; ' or ""
    ),
    levels = levels,
    shares_folder = starts_beside_recipe or script.content:find("SLURM_SUBMIT_DIR", 1, true) ~= nil,
    checks_launchers = not recipe.launcher and {
      may_kill = search.follow(folder, as_script(run)).may_kill,
    } or nil,
    ignored = ignored,
  }
end

---Trials that ran at the same time in one folder could read each other's output.
---@param plan Plan
---@param batch BatchScript
function M.add_to(plan, batch)
  local own = batch.ignored[1]
    and ("; Tidemark sets %s itself"):format(table.concat(batch.ignored, ", "))
  table.insert(
    plan.notes,
    batch.title .. " runs once in each trial, as under sbatch" .. (own or "")
  )
  if batch.shares_folder and not plan.policy.max_parallel then
    plan.policy.max_parallel = 1
    local note = "its trials may write to the recipe's folder, so they run one at a time; "
    table.insert(plan.notes, note .. "max_parallel lets more run at once")
  end
end

---@param recipe Recipe
---@param command string  of one of its jobs
---@return string dir  of the recipe
---@return UserScript[] scripts  that the command calls, directly or not
function M.called_scripts(recipe, command)
  local folder = folder_of(recipe)
  return folder.dir, search.follow(folder, command).scripts
end

local IGNORED = "the #SBATCH lines of %s are ignored; put them in resources, "
  .. 'or write run = "sbatch SCRIPT" to run the script once with them'
local LEAVES_JOB = "%s calls sbatch, and the trial does not wait for that job; "
  .. 'to measure it, write run = "sbatch SCRIPT"'

---Looks at the scripts that a point's command calls, for what would otherwise go unnoticed.
---@param context PlanContext
---@param command Command
function M.check(context, command)
  local findings = search.follow(folder_of(context.recipe), command.script)
  local function note(message, title)
    context.notes[(context.run_place:position() or "run") .. ": " .. message:format(title)] = true
  end
  if findings.only_submits and #core.template.programs(command.script) == 1 then
    context.run_place:fail(LEAVES_JOB, findings.submitter.title)
  elseif findings.submitter or nesting.leaves_job(command.script) then
    note(LEAVES_JOB, findings.submitter and findings.submitter.title or "the command")
  end
  local titles = tables.map(findings.with_directives, tables.field("title"))
  titles[#titles + 1] = search.has_directives(command.script) and "the command" or nil
  for _, title in ipairs(titles) do
    if title ~= (context.batch_script or {}).title then
      note(IGNORED, title)
    end
  end
end

return M
