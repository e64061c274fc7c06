-- The lines of the man page, from the commands' own declarations.
local cli = require "tidemark.frontend.cli"

local OPENING = [[
.TH TIDEMARK 1
.SH NAME
tidemark \- run benchmarks on Slurm clusters
.SH SYNOPSIS
.B tidemark
.I COMMAND
.RI [ ARGUMENT ...]
.SH DESCRIPTION
A Lua recipe says what to measure.
Tidemark expands it into a matrix, runs that on Slurm or on this machine, and prints the numbers.
A trial passes only if it ran to its end, every rank exited 0 and its metrics were found.
.SH OPTIONS]]

local CLOSING = [[
.SH ENVIRONMENT
.TP
.B TIDEMARK_SITE
The site file.
Without it, ~/.config/tidemark/site.lua and then /etc/tidemark/site.lua are looked for.
.TP
.B NO_COLOR
Switches colours off.
.SH EXIT STATUS
0 is fine, 1 a trial failed or got worse, 2 bad usage or input, 3 Slurm or the disk failed,
130 interrupted.
.SH SEE ALSO
.BR sbatch (1),
and the manual in share/doc/tidemark.]]

---@param words string
---@return string
local function roff(words)
  return "\\&" .. words:gsub("\\", "\\e"):gsub("%-", "\\-"):gsub("'", "\\(aq"):gsub("\n", "\n\\&")
end

local function add_parser(lines, parser, title)
  for _, list in ipairs({ parser._arguments, parser._options }) do
    for _, item in ipairs(list) do
      local label = table.concat(item:_get_label_lines(), ", ")
      if not label:find("--help", 1, true) then
        table.insert(lines, ".TP\n" .. roff(label) .. "\n" .. roff(item:_get_description()))
      end
    end
  end
  if title and parser._epilog then
    table.insert(lines, ".PP\n.nf\n" .. roff(parser._epilog) .. "\n.fi")
  end
  for _, command in ipairs(parser._commands) do
    local name = (title or "tidemark") .. " " .. command._name
    table.insert(lines, ".SH " .. roff(name:upper()) .. "\n" .. roff(command._description))
    add_parser(lines, command, name)
  end
end

---@return string[]
return function()
  local lines = { OPENING }
  add_parser(lines, cli.parser())
  table.insert(lines, CLOSING)
  return lines
end
