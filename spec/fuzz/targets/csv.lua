local csv = require "tidemark.util.formats.csv"
local files = require "spec.recipe.import.oscar_files"
local support = require "spec.fuzz.support"

local M = {}

M.seeds = {
  files.TABLE,
  'Title;;\r\n\r\na;b;c\r\n="007";"x ""y""\nz"; \u{A0}3\r\n\26',
  "\u{FEFF}sep=|\na|b\n1|\128\n",
  "\254\255\0a\0\t\0b\0\n\216\61\222\0\0\t\0c",
}

function M.check(bytes)
  for _, row in ipairs(support.answer(csv.decode(bytes)) or {}) do
    for name, cell in pairs(row) do
      assert(utf8.len(name) and utf8.len(cell), "a cell is not UTF-8")
    end
  end
end

return M
