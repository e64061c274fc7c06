-- Runs the user's Lua with `tm` at hand: at a prompt, from a file or from the command line.
local chunks = require "tidemark.recipe.lua.chunks"
local completion = require "tidemark.frontend.repl.completion"
local core = require "tidemark.core"
local failure = require "tidemark.frontend.repl.failure"
local fs = require "tidemark.util.fs"
local input = require "tidemark.frontend.repl.input"
local pretty = require "tidemark.frontend.repl.pretty"
local problem = require "tidemark.util.problem"
local scopes = require "tidemark.frontend.repl.scope"
local terminal = require "tidemark.util.terminal"

local M = {}

local EXIT = problem.EXIT
local STDOUT, WIDTH_IN_A_PIPE = 1, 100
local PROMPT, CONTINUATION_PROMPT = "tm> ", "... "
local BANNER = "Tidemark on %s. Type help for a tour; Tab completes, Ctrl-D leaves.\n"

---@param text string
local function say(text)
  assert(io.stdout:write(text, text:find("\n$") and "" or "\n"))
end

---@param code integer
---@param message string?
---@return integer code
local function fail(code, message)
  terminal.say(tostring(message))
  return code
end

---@param subject? function|table|string
local function help(subject)
  say(require("tidemark.frontend.help").describe(subject))
end

local function define_globals()
  rawset(_G, "tm", require "tidemark")
  rawset(_G, "help", help)
end

---@param action fun(): integer?  calls the user's code, and may give an exit code
---@return integer code
local function run(action)
  local function body()
    local code = action()
    local flushed, message = io.stdout:flush()
    return flushed and (code or EXIT.FINE) or fail(EXIT.FAILED, "stdout: " .. tostring(message))
  end
  local outcome, result = core.editor.interruptible(body, function(raised)
    return failure.describe(raised, body)
  end)
  if outcome == "returned" then
    return result
  elseif outcome == "interrupted" then
    -- The terminal has echoed ^C, and left the cursor behind it.
    local line_break = core.editor.has_terminal() and "\n" or ""
    return fail(EXIT.INTERRUPTED, line_break .. "interrupted")
  elseif type(result) ~= "table" then
    -- Lua calls no handler when it runs out of memory.
    return fail(EXIT.FAILED, result)
  end
  return fail(result.is_misuse and EXIT.BAD_INPUT or EXIT.FAILED, result.message)
end

---@param scope interpreter.Scope
---@param values { n: integer, [integer]: any }
---@return integer? code
local function present(scope, values)
  local first, message, code = table.unpack(values, 1, 3)
  if first == nil and type(message) == "string" and values.n <= 3 then
    local suffix = type(code) == "string" and (" (%s)"):format(code) or ""
    return fail(EXIT.FAILED, "error: " .. message .. suffix)
  elseif values.n == 1 and rawequal(first, help) then
    help()
  elseif values.n > 0 then
    scope.globals._ = first
    local width = core.system.terminal_width(STDOUT) or WIDTH_IN_A_PIPE
    local texts = {}
    for position = 1, values.n do
      texts[position] = pretty.show(values[position], width)
    end
    local row = table.concat(texts, "\t")
    say(row:find("\n") and table.concat(texts, "\n") or row)
  end
  return nil
end

---@param scope interpreter.Scope
---@param text string
---@param chunkname string
---@return integer code
local function evaluate(scope, text, chunkname)
  local entry, message = scope:compile(text, chunkname)
  if not entry then
    return fail(EXIT.BAD_INPUT, message)
  end
  chunks.remember(chunkname, text)
  return run(function()
    return present(scope, table.pack(entry()))
  end)
end

---@param source interpreter.Input
---@return string? text, boolean interrupted
local function read_entry(source)
  local text
  repeat
    local line, interrupted = source.read(text and CONTINUATION_PROMPT or PROMPT)
    if not line then
      if source.interactive then
        io.stderr:write("\n")
      end
      return not interrupted and text or nil, interrupted
    end
    text = text and text .. "\n" .. line or line
  until not scopes.is_unfinished(text)
  return text, false
end

---Other prompts end on these words, which in Lua would only print nil.
---@param scope interpreter.Scope
---@param text? string
---@return boolean
local function is_exit_word(scope, text)
  local word = text and text:match("^%s*(%a+)%s*$")
  return (word == "exit" or word == "quit") and scope:variables()[word] == nil
end

---With piped input nobody sees the errors as they come, so the first one sets the exit code.
---@return integer code
function M.repl()
  define_globals()
  local _ <close> = core.editor.shield()
  local scope = scopes.new()
  local source = input.open(function(word)
    return completion.complete(scope:variables(), word)
  end)
  if source.interactive then
    io.stderr:write(BANNER:format(_VERSION))
  end
  local count, exit_code = 0, EXIT.FINE
  repeat
    local text, interrupted = read_entry(source)
    local code = interrupted and EXIT.INTERRUPTED or EXIT.FINE
    if is_exit_word(scope, text) then
      break
    elseif text and text:find("%S") then
      source.record(text)
      count = count + 1
      -- A function outlives its entry, so each entry needs a name of its own.
      code = evaluate(scope, text, "=repl#" .. count)
    end
    if not source.interactive and (exit_code == EXIT.FINE or code == EXIT.INTERRUPTED) then
      exit_code = code
    end
  until exit_code == EXIT.INTERRUPTED or not (text or interrupted)
  return source.error and fail(EXIT.BAD_INPUT, "stdin: " .. source.error) or exit_code
end

---@param path string
---@param arguments string[]
---@return integer code
function M.exec(path, arguments)
  local text, read_error = fs.read_input(path)
  if not text then
    return fail(EXIT.BAD_INPUT, read_error)
  end
  -- The shebang's line break stays, so that the lines keep their numbers.
  text = text:gsub("^\u{FEFF}", ""):gsub("^#[^\r\n]*", "")
  local chunk, syntax_error = load(chunks.NO_TAIL_CALL .. text, "@" .. path, "t")
  if not chunk then
    return fail(EXIT.BAD_INPUT, failure.of_syntax(tostring(syntax_error), path))
  end
  define_globals()
  rawset(_G, "arg", table.move(arguments, 1, #arguments, 1, { [0] = path }))
  chunks.remember("@" .. path, text)
  return run(function()
    chunk(table.unpack(arguments))
  end)
end

---@param code string
---@return integer code
function M.eval(code)
  define_globals()
  return evaluate(scopes.new(), code, "=(command line)")
end

return M
