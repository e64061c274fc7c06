-- Every block of the README and docs/ is checked here, or has a reason in cases.lua why it is not.
-- Console blocks, and the files that they use, are left to the specs that follow whole pages.
local cases = require "spec.manual.cases"
local cli = require "tidemark.frontend.cli"
local cluster = require "spec.support.cluster"
local fs = require "tidemark.util.fs"
local laptop = require "spec.commands.laptop"
local pages = require "spec.manual.pages"
local reference_files = require "tidemark.recipe.references"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local MANUAL = pages.all()
local MAKEFILE = assert(fs.read("Makefile"))
local SOURCE_FOLDERS = tables.set({ "csrc", "lua", "spec", "tools" })

local function case_of(block)
  for _, case in ipairs(cases[block.page] or {}) do
    if block.text:find(case.has, 1, true) then
      return case
    end
  end
  return {}
end

local function parser_complaint(words)
  local parsed, message = cli.parser(nil, function() end):pparse(words)
  return not parsed and message or nil
end

local function check_make(words)
  for _, word in ipairs(words) do
    if word:find("^%l[%l-]*$") then
      assert(MAKEFILE:find("\n" .. word .. ":", 1, true), "the Makefile has no target " .. word)
    end
  end
end

local function check_shell(code)
  local syntax = sandbox.execute({ "bash", "-n", "-c", code })
  assert(syntax.code == 0, syntax.stderr)
  local commands, makes = pages.calls(code, "tidemark"), pages.calls(code, "make")
  for _, words in ipairs(commands) do
    assert.is_nil(parser_complaint(words))
  end
  for _, words in ipairs(makes) do
    check_make(words)
  end
  assert(#commands + #makes > 0, "it calls neither tidemark nor make; mark it in cases.lua")
end

local function succeed(result)
  assert(result.code == 0, ("exit %s\n%s%s"):format(result.code, result.stdout, result.stderr))
  return result
end

-- Whether the block is a file that the page's commands use, themselves or through a recipe.
local function is_followed(page, block)
  local name = pages.file_name(block)
  if not name then
    return false
  end
  return tables.any(page.blocks, function(other)
    local uses_it = other ~= block and other.text:find(name, 1, true)
    return uses_it and (other.language == "console" or is_followed(page, other))
  end)
end

local function furnish(box, page, case)
  for _, block in ipairs(page.blocks) do
    if pages.file_name(block) then
      box:write(pages.file_name(block), block.text)
    end
  end
  box.env.LUA_PATH = box:path("?.lua")
  for name, content in pairs(case.files or {}) do
    if name:find("%.lua$") then
      box:write(name, content)
    else
      box:write(name, "#!/bin/bash\n" .. content .. "\n", { executable = true })
    end
  end
end

local function stay_on_this_machine(box)
  box.env.TIDEMARK_SITE = box:write("here.lua", 'return tm.site { backend = "local" }')
  box.env.PATH = box.env.PATH .. ":" .. os.getenv("PATH")
end

local function check_script(box, block, case)
  box:write("entries", case.script:format(block.text))
  local repl = { "bash", "-c", '"$0" repl <entries', box.program or sandbox.program }
  assert.matches(case.prints, succeed(box:run(repl)).stdout)
end

local function check_recipe(box, block, case)
  local is_whole = ("\n" .. block.text):find("\nreturn ")
  local rest = case.fields or 'run = "true"'
  local completed = ("return tm.recipe {\n%s%s\n}"):format(block.text, rest)
  box:write("example.lua", is_whole and block.text or completed)
  assert.is_true(#box:json("plan", "example.lua").points > 0)
  if case.passed then
    stay_on_this_machine(box)
    succeed(box:tidemark("run", "example.lua"))
    assert.equal(case.passed, box:json("status").counts.passed)
  end
end

local function check_lua(box, block, case)
  local workload = (pages.file_name(block) or ""):match("^tidemark/workloads/(.*)%.lua$")
  if case.script then
    stay_on_this_machine(box)
    check_script(box, block, case)
  elseif workload then
    assert.matches("^function", succeed(box:tidemark("-e", "tm.workloads." .. workload)).stdout)
  elseif block.text:find("return tm.site", 1, true) then
    succeed(box:tidemark("plan", "hello", "--site", box:write("site.lua", block.text)))
  else
    check_recipe(box, block, case)
  end
end

local function check(page, block, case)
  if block.language == "sh" then
    check_shell(block.text)
  elseif block.language == "lua" then
    local box = case.on_cluster and cluster.sandbox() or laptop.new()
    furnish(box, page, case)
    local ok, raised = pcall(case.on_cluster and check_script or check_lua, box, block, case)
    box:remove()
    assert(ok, raised)
  elseif page.path == "docs/reference/references.md" and block.language == "yaml" then
    assert.is_true(#reference_files.parse(block.text, block.place) > 0)
  else
    error("nothing checks a block in this language; mark it in cases.lua")
  end
end

-- Each block has its own `it`, which skips where there is no cluster.
local function declare(it, on_cluster)
  for _, page in ipairs(MANUAL) do
    for _, block in ipairs(page.blocks) do
      local case = case_of(block)
      local is_elsewhere = block.language == "console" or is_followed(page, block)
      if not is_elsewhere and not case.unchecked and case.on_cluster == on_cluster then
        it(block.place, function()
          check(page, block, case)
        end)
      end
    end
  end
end

describe("the manual's example at", function()
  declare(it)
end)

cluster.describe("the manual's example at", function()
  declare(it, true)
end)

describe("the manual", function()
  it("has exactly one block for each case", function()
    for path, of_page in pairs(cases) do
      local blocks = pages.read(path).blocks
      for _, case in ipairs(of_page) do
        local found = tables.filter(blocks, function(block)
          return case_of(block) == case
        end)
        assert.equal(1, #found, ("%s: %s"):format(path, case.has))
      end
    end
  end)

  it("names only commands and flags that exist in its prose", function()
    local faults = {}
    for _, page in ipairs(MANUAL) do
      for span in page.prose:gmatch("`(tidemark [%l-][^`]*)`") do
        local complaint = parser_complaint(pages.calls(span:gsub("\n", " "), "tidemark")[1])
        -- Prose may leave arguments out, or put a word in capitals in their place.
        if complaint and complaint:find("^unknown") then
          table.insert(faults, ("%s: %s: %s"):format(page.path, span, complaint))
        end
      end
    end
    assert.same({}, faults)
  end)

  it("links only to files and headings that exist", function()
    local function anchor(heading)
      return (heading:lower():gsub("[^%w _-]", ""):gsub(" ", "-"))
    end
    local faults = {}
    for _, page in ipairs(MANUAL) do
      local prose = page.prose:gsub('<img src="(.-)"', "](%1)")
      for file, fragment in prose:gmatch("%]%(([%w_./-]*)#?([%w_-]*)%)") do
        local path = file == "" and page.path or fs.dirname(page.path) .. "/" .. file
        local is_there = fs.kind(path)
        if is_there and fragment ~= "" then
          is_there = tables.set(tables.map(pages.read(path).headings, anchor))[fragment]
        end
        if not is_there then
          table.insert(faults, ("%s: %s#%s"):format(page.path, file, fragment))
        end
      end
    end
    assert.same({}, faults)
  end)

  it("names only files of the repository that exist", function()
    local faults = {}
    for _, page in ipairs(MANUAL) do
      for path, top in page.prose:gmatch("`((%l+)/[%l%d_./-]*)`") do
        if SOURCE_FOLDERS[top] and not fs.kind(path) then
          table.insert(faults, ("%s: %s"):format(page.path, path))
        end
      end
    end
    assert.same({}, faults)
  end)

  it("lists every page in its index", function()
    local index = pages.read("docs/README.md")
    for _, page in ipairs(MANUAL) do
      if not page.path:find("README%.md$") then
        laptop.contains(index.prose, "(" .. page.path:gsub("^docs/", "") .. ")")
      end
    end
  end)
end)
