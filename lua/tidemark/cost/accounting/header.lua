-- Finds the columns of a dump of sacct from its header.
local problem = require "tidemark.util.problem"
local tables = require "tidemark.util.tables"
local text = require "tidemark.util.text"

local M = {}

M.FIELDS = "JobID,State,Start,End,ElapsedRaw,Timelimit,Partition,QOS,Account,User,AllocTRES"

local ADVICE = "save one with: sacct -aXDP --noconvert -S START -E END -o " .. M.FIELDS

---@type table<core.DumpColumn, string>
M.TITLES = {
  job = "JobID",
  tres = "AllocTRES",
  seconds = "ElapsedRaw",
  elapsed = "Elapsed",
  start = "Start",
  ["end"] = "End",
  state = "State",
  partition = "Partition",
  qos = "QOS",
  account = "Account",
  user = "User",
  limit = "Timelimit",
}

local FREE_TEXT = tables.set(
  text.split(
    "jobname comment admincomment systemcomment submitline workdir constraints extra wckey "
      .. "container stdin stdout stderr",
    " "
  )
)

local MOST_COLUMNS = 256

---This many lines of a title, or of sacct's own warnings, may come before the header.
local MOST_LINES_BEFORE = 20

---@param line string
---@param delimiter string
---@return string[] names  in lower case
local function names_in(line, delimiter)
  local names = {}
  for cell in (line .. delimiter):gmatch("(.-)" .. delimiter:gsub("%p", "%%%0")) do
    names[#names + 1] = text.trim(cell:gsub('"', "")):lower()
  end
  return names
end

---@param names string[]
---@param layout core.DumpLayout
local function place_columns(names, layout)
  local position_of = {}
  for position, name in ipairs(names) do
    position_of[name] = position_of[name] or position
    -- Free text may hold the delimiter. Commas are left out, since AllocTRES holds those too.
    if FREE_TEXT[name] and layout.delimiter ~= "," then
      layout.first_free, layout.last_free = layout.first_free or position, position
    end
  end
  for column, title in pairs(M.TITLES) do
    layout.positions[column] = position_of[title:lower()]
  end
  layout.positions.job = layout.positions.job or position_of.jobidraw
end

---@param place string  such as "jobs.txt:1"
---@param why string
function M.refuse(place, why)
  problem.usage("%s: %s; %s", place, why, ADVICE)
end

---@param line string
---@param number integer
---@param title string  of the dump
---@return core.DumpLayout? layout  nil if the header may yet come
function M.read(line, number, title)
  local place, lowered = ("%s:%d"):format(title, number), line:lower()
  if line:find("\0", 1, true) or line:find("^\31\139") or line:find("^PK\3\4") then
    M.refuse(place, "this is not plain text, but UTF-16, a workbook or an archive")
  elseif not lowered:find("%f[%a]jobid") or lowered:find("sacct ") then
    return number > MOST_LINES_BEFORE and M.refuse(title, "it has no header with JobID") or nil
  end
  local delimiter = line:gsub('[" ]', ""):match("%a([^%a]+)%a")
  if not delimiter then
    M.refuse(place, "sacct cuts the values in columns of fixed width")
  end
  local names = names_in(line, delimiter)
  if #names > MOST_COLUMNS then
    M.refuse(place, "it has too many columns")
  end
  local may_quote = line:find('"') ~= nil or delimiter:find("^[,;\t]$") ~= nil
  local layout = { delimiter = delimiter, width = #names, positions = {}, may_quote = may_quote }
  place_columns(names, layout)
  local has = layout.positions
  if not has.job or not has.tres then
    M.refuse(place, "the header lacks " .. (has.job and "AllocTRES" or "JobID"))
  elseif not (has.seconds or has.elapsed or has.start and has["end"]) then
    M.refuse(place, "the header lacks ElapsedRaw")
  end
  return layout
end

return M
