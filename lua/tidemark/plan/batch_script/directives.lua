-- Reads the #SBATCH lines of a batch script by sbatch's rules, and turns them into resources.
local core = require "tidemark.core"
local request = require "tidemark.recipe.request"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

local LONGEST_LINE, MOST_WORDS = 4096, 1000

---@class Directive
---@field line integer
---@field name string  the long form, such as "--nodes"
---@field value? string

local LONG_NAMES = {}
for letter, name in
  ([[A=account a=array b=begin B=extra-node-info C=constraint c=cpus-per-task D=chdir d=dependency
  e=error F=nodefile G=gpus H=hold i=input J=job-name k=no-kill L=licenses M=clusters m=distribution
  N=nodes n=ntasks O=overcommit o=output p=partition Q=quiet q=qos S=core-spec s=oversubscribe
  t=time v=verbose W=wait w=nodelist x=exclude]]):gmatch("(%a)=(%S+)")
do
  LONG_NAMES[letter] = "--" .. name
end

---sbatch also knows these flags by another name.
local SYNONYMS = { ["--tasks-per-node"] = "--ntasks-per-node", ["--tasks"] = "--ntasks" }

---Quotes group, a backslash escapes even inside them, and a bare # begins a comment.
---@param line string
---@return string[]? words  nil if a quote is left open
local function split(line)
  local words, word, quote, is_escaped = {}, "", nil, false
  for char in (line .. " "):gmatch(".") do
    if is_escaped or quote and char ~= quote and char ~= "\\" then
      word, is_escaped = word .. char, false
    elseif char == "\\" then
      is_escaped = true
    elseif char == '"' or char == "'" then
      quote = not quote and char or nil
    elseif char:find("[%s#]") then
      words[#words + 1], word = word ~= "" and word or nil, ""
      if char == "#" then
        break
      end
    else
      word = word .. char
    end
  end
  words[#words + 1] = word ~= "" and word or nil
  return not quote and words or nil
end

---@param directives Directive[]  to which it is added
---@param word string
---@param line integer
---@return string? message
local function add_word(directives, word, line)
  local last = directives[#directives]
  local name, value = word:match("^(%-%-[^=]+)=(.*)$")
  if word:lower() == "hetjob" or word:lower() == "packjob" then
    return "Tidemark cannot submit a heterogeneous job"
  elseif word:find("^%-%-.") then
    name = name or word
  elseif word:find("^%-%a") then
    name, value = LONG_NAMES[word:sub(2, 2)], word:match("^..(.+)")
  elseif last and not last.value then
    last.value = word
    return nil
  end
  if not name then
    return ("sbatch has no option '%s'"):format(text.printable(word))
  end
  directives[#directives + 1] = { line = line, name = SYNONYMS[name] or name, value = value }
end

---Like sbatch, this reads only the lines above the script's first command.
---@param script string
---@return Directive[]? directives, string? message, integer? line
function M.read(script)
  local directives, number = {}, 0
  for line in script:gmatch("[^\n]*") do
    number = number + 1
    if line:find("^%s*[^%s#]") then
      break
    elseif line:find("^#SBATCH") then
      local words = #line <= LONGEST_LINE and split(line:sub(#"#SBATCH" + 1))
      if not words then
        return nil, words == nil and "a quote is not closed" or "the line is too long", number
      end
      for _, word in ipairs(words) do
        local message = add_word(directives, word, number)
        if message or #directives > MOST_WORDS then
          return nil, message or "there are too many options", number
        end
      end
    end
  end
  return directives
end

---A whole name wins over the longer names that it abbreviates.
---@param name string
---@return ResourceField?
local function field_of(name)
  local fields = tables.filter(request.fields, function(field)
    return field.flag and field.flag:sub(1, #name) == name
  end)
  return tables.find(fields, function(field)
    return field.flag == name
  end) or #fields == 1 and fields[1] or nil
end

---@param field ResourceField
---@param value? string  as sbatch takes it
---@return table<string, any> values  as a recipe writes them, by the names of resources
local function values_of(field, value)
  local fewest, most = (value or ""):match("^(%d+)%-(%d+)$")
  local seconds = field.name == "time" and core.slurm.duration(value or "")
  if field.name == "count" and fewest then
    return { count = tonumber(fewest), max_count = tonumber(most) }
  elseif seconds then
    return { time = seconds > 0 and seconds < math.huge and math.ceil(seconds / 60) }
  elseif field.kind.numeric and (value or ""):find("^%d+$") then
    return { [field.name] = tonumber(value) }
  end
  return { [field.name] = value or field.name == "exclusive" or "" }
end

---These flags would change what runs, so to leave them out would mislead.
local REFUSED = {
  ["--array"] = "remove --array, and pass the script a parameter in place of SLURM_ARRAY_TASK_ID",
  ["--chdir"] = "remove --chdir, and begin the script with cd",
  ["--input"] = "remove --input, and redirect the input in the script",
  ["--export"] = "remove --export, and set its variables in the recipe's env",
  ["--export-file"] = "remove --export-file, and set its variables in the recipe's env",
}

---@param directive Directive
---@return string? message
local function refusal(directive)
  local name, value = directive.name, directive.value or ""
  local changes_nothing = name == "--export" and not value:find("=")
    or name == "--chdir" and value:find("^%./?$")
  return not changes_nothing and REFUSED[name] or nil
end

---@class DirectiveLevel  the resources that one option sets
---@field fields table<string, any>
---@field line integer

---@param directives Directive[]
---@return DirectiveLevel[]? levels  of which a later one wins
---@return string[]|string ignored  the flags that Tidemark sets itself; or else the message
---@return integer? line
function M.resources(directives)
  local levels, ignored = {}, {}
  for _, directive in ipairs(directives) do
    local field, message = field_of(directive.name), refusal(directive)
    local flag = directive.name .. (directive.value and "=" .. directive.value or "")
    if message then
      return nil, message, directive.line
    elseif request.reserved_flag(directive.name) and not field then
      ignored[#ignored + 1] = directive.name
    else
      local fields = field and values_of(field, directive.value) or { sbatch = { flag } }
      levels[#levels + 1] = { fields = fields, line = directive.line }
    end
  end
  return levels, ignored
end

return M
