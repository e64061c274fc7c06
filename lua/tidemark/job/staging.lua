-- The shell code with which a keeper copies images and datasets to its node.
local core = require "tidemark.core"
local fs = require "tidemark.util.fs"

local M = {}

local quote = core.template.quote

---@class StagedCopy
---@field variable string  that holds the copy's path
---@field asset Asset
---@field keep boolean
---@field writable? boolean

M.FUNCTIONS = [=[

# tm_stage SOURCE CHECKSUMS TARGET ENTRIES: a copy gets its name only when it has been verified.
tm_stage() {
  local tm_home=${3%/*}
  local tm_draft=$TIDEMARK_JOB_SCRATCH/.draft.$tm_host
  local tm_copy=$tm_draft/${3##*/}
  tm_make_private "${tm_home%/*}" || return
  tm_is_whole "$3" "$4" && return
  # A purge of old files may have left a part of a kept copy.
  [[ ! -d $tm_home ]] || tm_is_whole "$3" "$4" || tm_remove "$tm_home"
  if ! mkdir "$tm_draft" || ! cp -RH --preserve=mode,timestamps,links "$1" "$tm_copy"; then
    echo "fault $tm_host: cannot copy $1 to ${tm_home%/*}"
    return 1
  elif ! tm_is_whole "$tm_copy" "$4" || ! tm_verify "$tm_copy" "$2" >&2; then
    echo "fault $tm_host: the copy of $1 does not match its checksums"
    return 1
  fi
  chmod -R a-w "$tm_copy"
  # This fails if another job came first.
  mv -T "$tm_draft" "$tm_home" 2>/dev/null || tm_remove "$tm_draft"
  [[ -e $3 ]] || ! echo "fault $tm_host: $tm_home is damaged; remove it"
}

tm_is_whole() (
  [[ -d $1 && $2 != 0 ]] || { [[ -e $1 ]]; return; }
  shopt -s globstar dotglob nullglob
  cd "$1" && tm_entries=(. **) && ((${#tm_entries[@]} == $2))
)

tm_verify() {
  if [[ -d $1 ]]; then
    [[ -f $2 && ! -s $2 ]] || (cd "$1" && sha256sum --check --quiet --strict "$2")
  else
    sha256sum --check --quiet --strict "$2" <"$1"
  fi
}
]=]

---A kept copy is known by its content, so a changed source is never mistaken for it.
local NAME_KEPT_COPY = [=[
  tm_sum=$(sha256sum <%s) || return
  export %s=${tm_root%%/}/tidemark-$UID/%s-${tm_sum:0:16}/%s
]=]

---@param copy StagedCopy
---@return string commands  that set its variable
function M.name(copy)
  local asset = copy.asset
  local name = quote(fs.basename(asset.path))
  if copy.keep then
    return NAME_KEPT_COPY:format(quote(asset.checksums), copy.variable, asset.key, name)
  end
  local home = "$TIDEMARK_JOB_SCRATCH/.staged/" .. copy.variable
  return ("  export %s=%s/%s\n"):format(copy.variable, home, name)
end

return M
