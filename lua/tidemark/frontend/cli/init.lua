-- The command line. Each command is a file that declares its flags and calls the library.
local argparse = require "argparse"
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local terminal = require "tidemark.util.terminal"
local text = require "tidemark.util.text"

local M = {}

M.COMMANDS = {
  "run",
  "diagnose",
  "plan",
  "fetch",
  "status",
  "logs",
  "shell",
  "cancel",
  "extend",
  "resume",
  "runs",
  "results",
  "compare",
  "baseline",
  "history",
  "report",
  "parse",
  "cost",
  "nodes",
  "doctor",
  "import",
  "new",
  "list",
  "repl",
  "exec",
  "completion",
}

local EXIT = problem.EXIT
local EXIT_CODES = { EUSAGE = EXIT.BAD_INPUT, EINTR = EXIT.INTERRUPTED }

local ON = { "--on HOST", "Do it on this login node, over ssh; HOST:/DIR keeps runs in DIR there." }

local EXAMPLES = [[
Examples:
  tidemark run hello                  a first run, of a bundled recipe
  tidemark new mine                   write mine.lua to start from
  tidemark plan mine.lua              see what it would do
  tidemark run mine.lua               do it, and print the results
  tidemark run mine.lua --on login1   do it on a cluster, and bring the results here
  tidemark doctor                     check this machine and its cluster
  tidemark -e 'tm.sh "hostname"'      a one-off experiment

Exit codes: 0 fine, 1 a trial failed or got worse, 2 bad usage or input, 3 Slurm or the disk
failed, 130 interrupted. `tidemark COMMAND --help` has more.]]

---@class CliFlag  any other field is a property for argparse, such as `count` or `default`
---@field [1] string  "--only EXPR", "-q --quiet", or for an argument "folder RUN"
---@field [2] string  its help
---@field choices? string[]

---@class CliFlags
---@field [integer] CliFlag|CliFlags
---@field are_exclusive? boolean  at most one of them may be given

---@class CliCommand
---@field summary string
---@field examples string
---@field flags CliFlags
---@field topics? string[]  its subcommands, which are in a folder of its name
---@field run fun(arguments: table): integer?  absent if it has topics

---@param name string
---@param topic? string
---@return CliCommand
local function command(name, topic)
  local path = topic and name .. "." .. topic or "commands." .. name
  return (require("tidemark.frontend.cli." .. path))
end

---@param parser any
---@param flags CliFlags
local function add_flags(parser, flags)
  local added = {}
  for _, flag in ipairs(flags) do
    local usage = flag[1]
    if type(usage) == "string" then
      ---@cast flag CliFlag
      local names, argname = usage:match("^(.-) ([^-].*)$")
      local takes_value = argname or flag.choices
      local kind = not usage:find("^%-") and "argument" or takes_value and "option" or "flag"
      added[#added + 1] = parser[kind](parser, names or usage, flag[2])(flag)({ argname = argname })
    else
      add_flags(parser, flag --[[@as CliFlags]])
    end
  end
  if flags.are_exclusive then
    parser:mutex(table.unpack(added))
  end
end

---This replaces the help of argparse, which ends the process and would not notice a failed write.
local function add_help(parser, on_help)
  parser:help_max_width(100):usage_max_width(100)
  parser:add_help({
    action = function()
      on_help(parser:get_help())
    end,
  })
end

---@param names? string[]  by default all commands; loading only one saves time
---@param on_help? fun(help: string)
---@return any parser
function M.parser(names, on_help)
  local parser =
    argparse("tidemark", "Runs benchmarks on Slurm clusters, or on this machine.", EXAMPLES)
  parser:command_target("command"):require_command(false)
  add_help(parser, on_help)
  add_flags(parser, {
    { "--version", "Show the version." },
    { "-e CODE", "Run Lua with `tm` loaded, and print its value.", target = "code" },
    ON,
  })
  local function add_command(parent, name, declared)
    local subparser = parent:command(name, declared.summary, "Examples:\n" .. declared.examples)
    add_help(subparser, on_help)
    add_flags(subparser, { declared.flags, ON })
    for _, topic in ipairs(declared.topics or {}) do
      add_command(subparser:command_target("topic"), topic, command(name, topic))
    end
  end
  for _, name in ipairs(names or M.COMMANDS) do
    add_command(parser, name, command(name))
  end
  return parser
end

local is_command = tables.set(M.COMMANDS)

local function check_command(word)
  if word and not word:find("^%-") and not is_command[word] then
    local advice = word:find("%.lua$") and "for a recipe, put `run` or `plan` before it"
      or text.suggest(word, M.COMMANDS)
    problem.usage("unknown command '%s'; %s\nSee `tidemark --help`.", text.printable(word), advice)
  end
end

---These messages of argparse do not say what to type instead.
local CLEARER = {
  ["unknown option '--select'"] = "--select is for recipes; in a run, choose with --only, as in "
    .. [[--only 'member:find("^net/")']],
  ["option '--select' must be used at most 1 time"] = "--select is given twice; join the "
    .. "expressions with `and` or `or`",
}

---@return table arguments  only `help`, if that was asked for
local function parse(words)
  local names, topic = nil, "tidemark"
  if is_command[words[1]] then
    names, topic = { words[1] }, "tidemark " .. words[1]
  elseif #words == 1 and words[1] == "--version" or #words == 2 and words[1] == "-e" then
    names = {}
  end
  local help
  local parser = M.parser(names, function(wanted)
    help = help or wanted
  end)
  local parsed, outcome = parser:pparse(words)
  if help then
    return { help = help }
  elseif not parsed then
    problem.usage("%s\nSee `%s --help`.", CLEARER[outcome:match("^[^\n]*")] or outcome, topic)
  end
  return outcome
end

---@param arguments table
---@return integer? code
local function run_here(arguments)
  if arguments.code then
    return require("tidemark.frontend.repl").eval(arguments.code)
  end
  return command(arguments.command, arguments.topic).run(arguments)
end

---@param arguments table
---@return integer? code
local function run_anywhere(arguments)
  return require("tidemark.frontend.remote").route(arguments, run_here)
end

---`--serve` and `--served` are how one Tidemark starts another on the far side of --on.
local function dispatch(words)
  if words[1] == "--serve" and #words == 3 then
    return require("tidemark.frontend.remote.server").serve(words[2], words[3])
  elseif words[1] == "--served" and #words == 3 then
    return run_here(require("tidemark.frontend.remote.served").prepare(words[2], words[3]))
  elseif words[1] == "--on" and is_command[words[3]] then
    words = { words[3], words[1], words[2], table.unpack(words, 4) }
  end
  -- All words after the file belong to the script, even those that look like flags.
  local on = words[2] == "--on" and words[3] or nil
  local at = on and 4 or 2
  if words[1] == "exec" and words[at] and not words[at]:find("^%-") then
    local rest = { table.unpack(words, at + 1) }
    return run_anywhere({ command = "exec", on = on, file = words[at], arguments = rest })
  elseif words[1] == "help" then
    words = tables.extend({ words[2] }, { "--help" })
  end
  check_command(words[1])

  local arguments = parse(words)
  if arguments.help then
    return terminal.emit(arguments.help)
  elseif arguments.version then
    return terminal.emit("tidemark " .. require "tidemark.util.version")
  elseif not (arguments.command or arguments.code) then
    terminal.say(M.parser():get_help())
    return EXIT.BAD_INPUT
  end
  return run_anywhere(arguments)
end

local function with_traceback(raised)
  if problem.is(raised) or problem.is_interrupt(raised) then
    return raised
  end
  return debug.traceback(tostring(raised), 2)
end

---@param words string[]
---@return integer code
function M.main(words)
  local ok, outcome = xpcall(dispatch, with_traceback, words)
  if ok then
    return outcome or EXIT.FINE
  elseif problem.is_interrupt(outcome) then
    return EXIT.INTERRUPTED
  elseif outcome == "not enough memory" then
    collectgarbage()
    terminal.say("tidemark: out of memory; `ulimit -v` shows this shell's limit")
    return EXIT.SURROUNDINGS_FAILED
  elseif not problem.is(outcome) then
    error(outcome, 0)
  end
  local failure = outcome --[[@as Problem]]
  -- A reader such as `head` leaves on purpose, which is worth no message.
  if failure.code ~= "EPIPE" then
    terminal.say("tidemark: " .. failure.message)
  end
  return EXIT_CODES[failure.code] or EXIT.SURROUNDINGS_FAILED
end

return M
