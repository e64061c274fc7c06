-- A web server and read-only image registry on loopback. file_server.py lists its faults.
local core = require "tidemark.core"
local sandbox = require "spec.support.sandbox"
local text = require "tidemark.util.text"

local M = {}

local Server = {}
Server.__index = Server

function M.start()
  local box = sandbox.new()
  local script = sandbox.root .. "/spec/support/file_server.py"
  local child = assert(core.process.spawn({ "python3", script, box.dir }))
  local port = sandbox.await("the server's port", function()
    return (box:read("port") or ""):match("^(%d+)\n")
  end)
  return setmetatable({ box = box, child = child, host = "127.0.0.1:" .. port }, Server)
end

-- Returns the URL.
function Server:put(name, content)
  self.box:write(name, content)
  return ("http://%s/%s"):format(self.host, name)
end

function Server:remove(name)
  assert(os.remove(self.box:path(name)))
end

-- For each request of that file, "whole" or its range.
function Server:requests(name)
  local ranges = {}
  for _, line in ipairs(text.split(self.box:read("requests") or "", "\n")) do
    local path, range = line:match("^/([^? ]*)%S* (.*)$")
    if path == name then
      ranges[#ranges + 1] = range
    end
  end
  return ranges
end

function Server:stop()
  self.child:close()
  self.box:remove()
end

return M
