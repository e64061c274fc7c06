-- Specs that need the programs that tools/provide-environments has put in TIDEMARK_TOOLS.
local busted = require "busted"
local lfs = require "lfs"
local skip_specs = require "spec.support.skipping"

local M = {}

M.dir = os.getenv("TIDEMARK_TOOLS") or "/var/tmp/tidemark-tools"

-- The folder to put on the PATH: Apptainer looks there for its helpers.
M.apptainer_bin = M.dir .. "/apptainer/bin"
M.ray_prefix = M.dir .. "/ray"
M.old_bash = M.dir .. "/old-bash/bin/bash"

local FILL_IMAGE = [[
set -e
mkdir -p "$1"
cd "$1"
mkdir -p bin dev etc home proc root sys tmp usr/bin var/tmp
touch etc/passwd etc/group etc/hosts etc/resolv.conf etc/localtime
cp "$(command -v busybox)" bin/busybox
cp "$(command -v bash-static)" bin/bash
for applet in $(bin/busybox --list); do
  [ -e "bin/$applet" ] || ln -s busybox "bin/$applet"
done
ln -s ../../bin/busybox usr/bin/env
]]

local function missing_environment()
  for _, name in ipairs({ "apptainer", "ray", "old-bash" }) do
    if not lfs.attributes(("%s/%s/provided"):format(M.dir, name)) then
      return ("%s is not in %s; `make test` installs it with micromamba"):format(name, M.dir)
    end
  end
end

-- The body runs even without the tools, to name its specs: use them only in specs and hooks.
function M.describe(name, body)
  busted.describe(name .. " #tools", function()
    local reason = missing_environment()
    if reason then
      skip_specs(body, reason, (os.getenv("CI") or "") ~= "")
    end
    body()
  end)
end

local function must(box, argv)
  local result = box:run(argv)
  if result.code ~= 0 then
    error(("%s: exit %d\n%s"):format(argv[1], result.code, result.stderr), 3)
  end
end

-- Builds an image with busybox and a static bash in the sandbox, as its user, and returns the
-- path: a folder, or a file if `format` is "sif".
function M.busybox_image(box, format)
  local folder = box:path("busybox-image")
  if not box:exists("busybox-image") then
    must(box, { "sh", "-c", FILL_IMAGE, "sh", folder })
  end
  if format ~= "sif" then
    return folder
  end
  local file = box:path("busybox.sif")
  local path = ("PATH=%s:/usr/bin:/bin"):format(M.apptainer_bin)
  must(box, { "env", path, "apptainer", "--quiet", "build", "--force", file, folder })
  return file
end

return M
