local cli = require "tidemark.frontend.cli"
local terminal = require "tidemark.util.terminal"

local M = { summary = "Print a script that completes commands and flags in your shell." }

M.examples = [[
  source <(tidemark completion bash)
  tidemark completion zsh > ~/.zfunc/_tidemark
  tidemark completion fish > ~/.config/fish/completions/tidemark.fish]]

M.flags = { { "shell", "Which shell.", choices = { "bash", "zsh", "fish" } } }

---@param arguments table
function M.run(arguments)
  local parser = cli.parser()
  local script_of = parser[("get_%s_complete"):format(arguments.shell)]
  terminal.emit(script_of(parser))
end

return M
