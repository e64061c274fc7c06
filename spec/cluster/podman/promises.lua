-- What Podman promises on either backend and for any user, beside what every runtime does. Each
-- function takes a sandbox that spec/support/podman.lua has provided for.
local assert = require "luassert"
local fs = require "tidemark.util.fs"
local lfs = require "lfs"
local podman = require "spec.support.podman"
local runs = require "spec.job.runs"
local sandbox = require "spec.support.sandbox"
local tables = require "tidemark.util.tables"

local M = {}

-- Returns a command that only KILL ends, and that is known by the seconds for which it sleeps.
local function stubborn(box)
  local seconds = ("600.%d"):format(lfs.attributes(box.dir, "ino"))
  local command = 'trap "" TERM INT HUP; sleep %s & touch {{recipe_dir}}/up; wait'
  os.remove(box:path("up"))
  return command:format(seconds), ("sleep\0%s\0"):format(seconds)
end

local function is_running(command_line)
  return tables.any(fs.list("/proc"), function(pid)
    return pid:find("^%d+$") and fs.read(("/proc/%s/cmdline"):format(pid)) == command_line
  end)
end

local function await_no_container(box, command_line)
  assert.is_true(box:exists("up"), "the container never started")
  sandbox.await("the container to end and to be removed", function()
    local records = { "find", box.dir, "-path", "*/vfs-containers/*/userdata", "-prune" }
    return not is_running(command_line) and sandbox.execute(records).stdout == ""
  end)
end

function M.the_recipe_sets_the_variables_of_the_image_and_not_of_the_client(box)
  local trial = runs.passed(
    box,
    [[container = "busybox-image",
    env = { PATH = "/opt/x:/bin", XDG_RUNTIME_DIR = "/none", A = false,
      XDG_CONFIG_HOME = "/none" },
    run = 'echo $PATH $XDG_RUNTIME_DIR $XDG_CONFIG_HOME $A $B $OUTSIDE; echo e >&2']],
    { env = { OUTSIDE = "host" } }
  )[1]
  assert.same({ "/opt/x:/bin /none /none image\n", "e\n" }, { trial.stdout, trial.stderr })
end

function M.the_memory_of_the_client_is_not_reported(box)
  local fields = [[params = { image = { "busybox-image", false } },
    container = function(p) return p.image end,
    run = "dd if=/dev/zero of=/dev/null bs=100M count=1"]]
  local contained, bare = table.unpack(runs.passed(box, fields))
  assert.is_nil(contained.peak_memory_bytes)
  assert.is_true(bare.peak_memory_bytes > 100e6)
end

function M.a_cancel_leaves_no_container(box)
  local command, command_line = stubborn(box)
  local run = runs.start(box, ('container = "busybox-image", run = %q'):format(command))
  sandbox.await("the container", function()
    return box:exists("up") and is_running(command_line) or run.child:result()
  end, 120)
  runs.output(box:tidemark("cancel", run.dir))
  assert.equal("cancelled", run:trials()[1].status)
  await_no_container(box, command_line)
end

function M.a_failed_rank_leaves_no_container(box)
  local command, command_line = stubborn(box)
  local fail =
    "while [ {{job.rank}} = 1 ]; do [ ! -e {{recipe_dir}}/up ] || exit 3; sleep 0.1; done\n"
  local fields = 'container = "busybox-image", resources = { tasks_per_node = 2 }, run = %q'
  local trial = runs.trials(box, fields:format(fail .. command))[1]
  assert.matches("exit code 3$", trial.message)
  await_no_container(box, command_line)
end

function M.a_timeout_leaves_no_container(box)
  local command, command_line = stubborn(box)
  local fields = 'container = "busybox-image", timeout = "%ds", run = %q'
  -- The limit must outlast the start of the container, which takes longer on a busy machine.
  for _, seconds in ipairs({ 3, 15, 60 }) do
    assert.equal("timeout", runs.trials(box, fields:format(seconds, command))[1].reason)
    if box:exists("up") then
      break
    end
  end
  await_no_container(box, command_line)
end

function M.a_hang_leaves_no_container(box)
  local command, command_line = stubborn(box)
  local fields = 'container = "busybox-image", silence = "%ds", resources = { tasks = 2 }, run = %q'
  for _, seconds in ipairs({ 5, 20, 60 }) do
    assert.equal("hung", runs.trials(box, fields:format(seconds, command))[1].reason)
    if box:exists("up") then
      break
    end
  end
  assert.is_true(box:exists("up"))
  await_no_container(box, command_line)
end

function M.a_runtime_folder_that_the_node_lacks_is_replaced(box)
  local options = { env = { XDG_RUNTIME_DIR = "/run/user/no-login" } }
  local trial = runs.passed(box, 'container = "busybox-image", run = "echo $B"', options)[1]
  assert.equal("image\n", trial.stdout)
end

-- With a longer one, each container of Podman 4.3 takes 20 s more.
function M.the_folder_for_running_containers_has_a_short_path(box)
  box:write("bin/podman", '#!/bin/sh\necho "$XDG_RUNTIME_DIR"\n', { executable = true })
  local long = fs.dirname(box:write(("long"):rep(10) .. "/.keep", ""))
  local env = { PATH = box:path("bin:") .. box.env.PATH, XDG_RUNTIME_DIR = long }
  local trial = runs.passed(box, 'container = "busybox-image", run = "true"', { env = env })[1]
  assert.is_true(trial.stdout:find("^/") and #trial.stdout <= 40, trial.stdout)
end

function M.an_image_is_pulled_by_its_digest_whatever_the_tag_beside_it(box)
  local registry <close>, name, digest = podman.registry(box)
  local images = { name .. ":1", name .. ":moved@" .. digest }
  local fields = 'params = { image = %s }, container = "{{image}}", run = "echo $B"'
  for index, trial in ipairs(runs.passed(box, fields:format(runs.literal(images)))) do
    assert.same({ "image\n", images[index] }, { trial.stdout, trial.container.image })
  end
  local wrong = ('container = "%s:1@sha256:%s", run = "true"'):format(name, ("0"):rep(64))
  assert.matches("manifest unknown", runs.start(box, wrong):wait().stderr)
  assert.is_nil(registry:result())
end

function M.closing_the_terminal_ends_the_container_of_a_shell(box)
  local run = runs.start(box, 'container = "busybox-image", run = ":"')
  run:passed()
  local argv = { box.program or sandbox.program, "shell", run.dir }
  local screen <close> = require("spec.support.terminal").open(box, argv)
  screen:await("%[tidemark %S+ %S+%]", 120)
  screen:close()
  sandbox.await("the end of its processes", function()
    return sandbox.execute({ "pgrep", "-f", box:path(run.dir .. "/shells") }).code == 1
  end)
end

return M
