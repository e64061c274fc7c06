-- Starts one etcd on the first node, with ports and a data folder of its own.
local T = require "tidemark.recipe.types"
local inputs = require "tidemark.recipe.fields.inputs"
local tables = require "tidemark.util.tables"

local M = {}

M.options = inputs.service_options("EtcdOptions", {
  T.field("program", T.text) "This program is started. The default is `etcd`.",
})

local CLIENT_URL = "http://{{tm.job.address}}:{{tm.ports.client}}"

-- A single member has no peers, so nobody else needs to reach that port.
local PEER_URL = "http://127.0.0.1:{{tm.ports.peer}}"

---@param options table
---@return table service
function M.make(options)
  return {
    ports = { "client", "peer" },
    run = tables.extend({
      options.program or "etcd",
      "--name=tidemark",
      "--data-dir={{tm.job.scratch}}/etcd-{{tm.ports.client}}",
      "--listen-client-urls=" .. CLIENT_URL,
      "--advertise-client-urls=" .. CLIENT_URL,
      "--listen-peer-urls=" .. PEER_URL,
      "--initial-advertise-peer-urls=" .. PEER_URL,
      "--initial-cluster=tidemark=" .. PEER_URL,
      -- These times are short, since etcd is ready only once its one member has been elected.
      "--heartbeat-interval=10",
      "--election-timeout=100",
    }, options.args),
    ready = { log = "ready to serve client requests" },
    provides = { ETCDCTL_ENDPOINTS = "http://{{tm.service.address}}:{{tm.ports.client}}" },
  }
end

return M
