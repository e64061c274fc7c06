---@meta

---What a placeholder stands for: text; a list of texts, which are separate words where the shell
---splits words and are joined by a space elsewhere; shell code; or a variable of the job, whose
---value arrives as exactly its text, or as several words if `split` is set and words are split.
---@alias core.TemplateValue string|string[]|{ raw: string }|{ variable: string, split?: boolean }

---`text`: no quoting, and a variable is an error. `word`: the whole template becomes one shell
---word. `words`: the same, but a template that is a lone list, split variable or piece of shell
---code may become any number. `script`: the template is bash; each value is quoted for its place.
---@alias core.TemplateMode "text"|"word"|"words"|"script"

---@class core.Placeholder
---@field expression string  what stands between the braces, trimmed
---@field line integer
---@field column integer

---@class core.Template
local Template = {}

---@return core.Placeholder[]
function Template:placeholders() end

---@param mode core.TemplateMode
---@param values core.TemplateValue[]  one for each placeholder
---@return string? text, string? message, integer? placeholder  which one was refused, if any
function Template:render(mode, values) end

---@class core.Templates
local templates = {}

---@param text string
---@return core.Template? template, string? message, integer? line
function templates.compile(text) end

---One shell word with exactly this text, quoted only if it has to be. Raises on a NUL byte.
---@param text string
---@return string
function templates.quote(text) end

---A simple command: its name and its arguments, without assignments and redirections. Quotes and
---escapes are removed, and an expansion such as `$x` or `$(date)` stays as it is written.
---@class core.ShellCommand
---@field [integer] string
---@field in_function? string  the name of the innermost function whose body holds the command

---Lists the simple commands of a bash script, in every branch, substitution and function.
---The list stops at a NUL byte, and where the script goes beyond one of these limits:
---63 nested quotes, substitutions and subshells; 64 nested functions, with names of 255 bytes;
---16 here-documents that are open or wait for their bodies, with delimiters of 128 bytes that hold
---no `$(`, `${`, `$[`, backtick or escape in `$'...'`; and 32 subshells that start like
---arithmetic, as in `((a) | b)`. In `coproc NAME { a; }`, it takes NAME for the command.
---@param script string
---@return core.ShellCommand[] commands
---@return boolean is_complete  false if the list stops early, or the script leaves something open
function templates.commands(script) end
