-- Apptainer, and Singularity, which takes the same flags. The shell functions named here are in
-- job/runtime/container.sh.
local core = require "tidemark.core"
local runtime = require "tidemark.job.runtime"
local shell = require "tidemark.job.shell"
local tables = require "tidemark.util.tables"

local ADVICE = "use docker://, or save it as a tar and run `%s build IMAGE.sif %s`"

---@param call ContainerCall
---@return string[] words, string[] preparation
local function words_of(call)
  -- Without --no-eval, the values of variables are run through a shell on their way in.
  local words, preparation, passed =
    { call.program, "exec --no-eval --pwd " .. call.workdir }, {}, {}
  words[#words + 1] = call.gpus and '"$(tm_gpu_flag)"' or nil
  words[#words + 1] = call.writable and "--writable-tmpfs" or nil
  words[#words + 1] = '"${tm_mounts[@]}"'
  words[#words + 1] = call.args
  words[#words + 1] = call.image
  if call.form == "squashfs" then
    -- Apptainer does not know where enroot keeps an image's variables, among them its PATH.
    local quote, kept = core.template.quote, table.concat(call.variables, " ")
    tables.extend(words, { "/bin/sh -c " .. quote(runtime.enroot_variables), quote(kept) })
  end
  for _, mount in ipairs(call.mounts) do
    shell.add(preparation, "tm_bind", mount.source, mount.target, mount.read_only and ",ro" or nil)
  end
  for _, name in ipairs(call.variables) do
    -- Apptainer refuses to pass HOME on, and drops a carriage return at the end of a line.
    if name == "HOME" or (call.values[name] or ""):find("\\x0d") then
      words[#words + 1] = ('env %s="$%s"'):format(name, name)
    else
      passed[#passed + 1] = name
    end
  end
  if #passed > 0 then
    shell.add(preparation, "tm_pass_variables", table.unpack(passed))
  end
  return words, preparation
end

---@param programs string[]
---@return Runtime
return function(programs)
  return {
    programs = programs,
    variable = "TIDEMARK_" .. programs[1]:upper(),
    file = "image.sif",
    forms = tables.set({ "docker", "oras", "definition", "sif", "squashfs", "folder" }),
    advice = ADVICE:format(programs[1], "docker-archive:IMAGE.tar"),
    words = words_of,
    puller = programs[1],
    pull = function(pull)
      -- Apptainer's own cache would hold a second copy, against the same quota.
      local argv = { programs[1], "pull", "--disable-cache" }
      tables.extend(argv, pull.arch and { "--arch", pull.registry_arch })
      pull.run(tables.extend(argv, { pull.file, pull.reference }))
    end,
  }
end
