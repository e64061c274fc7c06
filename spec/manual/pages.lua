-- The README and docs/, taken apart into fenced blocks and prose.
local fs = require "tidemark.util.fs"

local M = {}

function M.read(path)
  local page = { path = path, blocks = {}, headings = {} }
  local prose, block, number = {}, nil, 0
  for line in io.lines(path) do
    number = number + 1
    local language = line:match("^%s*```(%S*)")
    if block and language then
      block = nil
    elseif block then
      block.text = block.text .. line .. "\n"
    elseif language then
      block = { page = path, place = path .. ":" .. number, language = language, text = "" }
      block.heading = page.headings[#page.headings]
      table.insert(page.blocks, block)
    else
      page.headings[#page.headings + 1] = line:match("^#+ (.*)")
      table.insert(prose, line)
    end
  end
  assert(not block, path .. " ends inside a block")
  page.prose = table.concat(prose, "\n")
  return page
end

function M.all()
  local pages = { M.read("README.md") }
  for _, pattern in ipairs({ "*.md", "*/*.md" }) do
    for _, path in ipairs(fs.glob("docs", pattern)) do
      table.insert(pages, M.read(path))
    end
  end
  return pages
end

-- A block whose first comment, after any #! line, is a file's name is that file for its page.
function M.file_name(block)
  local marker, name = block.text:gsub("^#!.-\n", ""):match("^(%S+) ([%w_/]+%.%l+)%s")
  return (marker == "--" or marker == "#" or marker == "//") and name or nil
end

-- The commands of a console block, each with the lines that are shown after it.
function M.transcript(block)
  local steps = {}
  for line in block.text:gmatch("[^\n]+") do
    local command = line:match("^%$ (.*)")
    if command then
      local code = tonumber(command:match("# exits with (%d+)$")) or 0
      table.insert(steps, { command = command, code = code, shown = {} })
    else
      table.insert(steps[#steps].shown, line)
    end
  end
  return steps
end

-- The steps of all the console blocks of a page.
function M.steps(page)
  local steps = {}
  for _, block in ipairs(page.blocks) do
    if block.language == "console" then
      for _, step in ipairs(M.transcript(block)) do
        step.heading = block.heading
        table.insert(steps, step)
      end
    end
  end
  return steps
end

-- The words from `position` to the end of that simple command, without their quotes.
local function words_from(line, position)
  local words, word = {}, nil
  while position <= #line do
    local char = line:sub(position, position)
    local last = position
    if char == "'" or char == '"' then
      last = assert(line:find(char, position + 1, true), "an open quote in: " .. line)
      word = (word or "") .. line:sub(position + 1, last - 1)
    elseif char:find("[|<>;&)]") or char == "#" and not word then
      break
    elseif char:find("%s") then
      words[#words + 1] = word
      word = nil
    else
      word = (word or "") .. char
    end
    position = last + 1
  end
  words[#words + 1] = word
  return words
end

-- The arguments of each call of `program` in some shell code.
function M.calls(code, program)
  local calls = {}
  for written in code:gsub("\\\n", " "):gmatch("[^\n]+") do
    local line = ";" .. written:gsub("%s#%s.*", "")
    for position in line:gmatch("[;|&(]%s*[%w_./]-%f[%w]" .. program .. "%f[%s\0]()") do
      table.insert(calls, words_from(line, position))
    end
  end
  return calls
end

return M
