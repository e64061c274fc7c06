-- A file of pins holds cases, and what a release answered to each:
--
--   > tidemark list --format json
--   exit: 0
--   recipes[]: description=string name=string
--
-- An indented line continues the case. Each other line is a pin: a subject and words about it. A
-- later release may add subjects and words, and may give a bare word a value: `cost`, which was
-- null, is kept by `cost=number`.
local M = {}

local WIDTH = 100

local function sorted_keys(map)
  local keys = {}
  for key in pairs(map) do
    keys[#keys + 1] = key
  end
  table.sort(keys)
  return keys
end

local Answer = {}
Answer.__index = Answer

function M.answer()
  return setmetatable({ subjects = {} }, Answer)
end

function Answer:add(subject, word)
  self.subjects[subject] = self.subjects[subject] or {}
  self.subjects[subject][(word:gsub("%s", "_"))] = true
end

function Answer:add_line(line)
  local subject, words = line:match("^(%S+): (.+)$")
  assert(subject, "not a pin: " .. line)
  for word in words:gmatch("%S+") do
    self:add(subject, word)
  end
end

function Answer:has(subject, wanted)
  for word in pairs(self.subjects[subject] or {}) do
    if word == wanted or word:sub(1, #wanted + 1) == wanted .. "=" then
      return true
    end
  end
  return false
end

function Answer:lines()
  local lines = {}
  for _, subject in ipairs(sorted_keys(self.subjects)) do
    lines[#lines + 1] = subject .. ":"
    for index, word in ipairs(sorted_keys(self.subjects[subject])) do
      if index > 1 and #lines[#lines] + 1 + #word > WIDTH then
        lines[#lines + 1] = subject .. ":"
      end
      lines[#lines] = lines[#lines] .. " " .. word
    end
  end
  return lines
end

-- Each case has its `question`, the `pinned` answer, and the `comments` above it.
function M.read(path)
  local cases, comments = {}, {}
  for line in io.lines(path) do
    if line:find("^> ") then
      cases[#cases + 1] = { question = line:sub(3), pinned = M.answer(), comments = comments }
      comments = {}
    elseif line:find("^  ") then
      cases[#cases].question = cases[#cases].question .. "\n" .. line
    elseif line:find("^#") then
      comments[#comments + 1] = line
    elseif line ~= "" then
      cases[#cases].pinned:add_line(line)
    end
  end
  assert(cases[1], path .. " has no case")
  return cases
end

function M.write(path, cases)
  local file <close> = assert(io.open(path, "w"))
  for index, case in ipairs(cases) do
    assert(file:write(index > 1 and "\n" or ""))
    for _, lines in ipairs({ case.comments, { "> " .. case.question }, case.pinned:lines() }) do
      for _, line in ipairs(lines) do
        assert(file:write(line, "\n"))
      end
    end
  end
end

-- The pinned lines that the answer lacks.
function M.lost(pinned, answer)
  local lost = M.answer()
  for subject, words in pairs(pinned.subjects) do
    for word in pairs(words) do
      if not answer:has(subject, word) then
        lost:add(subject, word)
      end
    end
  end
  return lost:lines()
end

return M
