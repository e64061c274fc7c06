-- Logs as other versions and flags of the benchmarks print them, with invented numbers. `gives` has
-- some of their values, and `false` for one that must be absent.
local M = {}

M["fio 2"] = {
  format = "fio",
  gives = { read_bandwidth = 102400000, read_latency = 3e5, read_completion_latency_p99 = 9e5 },
  text = [[
{
  "fio version" : "fio-2.17",
  "jobs" : [ { "jobname" : "a", "error" : 0,
    "read" : { "io_bytes" : 6000000, "bw" : 100000, "iops" : 6250.0,
      "clat" : { "mean" : 290.0, "percentile" : { "99.000000" : 900, "0.00" : 0, "0.00" : 0 } },
      "lat" : { "mean" : 300.0 } } } ]
}
]],
}

M["fio 3.1 with lat_percentiles"] = {
  format = "fio",
  gives = { write_bandwidth = 2048, write_latency_p99 = 900, write_completion_latency_p99 = false },
  text = [[
{
  "fio version" : "fio-3.1",
  "global options" : { "lat_percentiles" : "1" },
  "jobs" : [ { "jobname" : "a", "error" : 0,
    "write" : { "io_bytes" : 4096, "bw" : 2, "iops" : 0.5,
      "clat_ns" : { "mean" : 290.0, "percentile" : { "99.000000" : 900 } },
      "lat_ns" : { "mean" : 300.0 } } } ]
}
]],
}

M["IOR within IO500"] = {
  format = "ior",
  gives = { write_bandwidth = 4500, write_bandwidth_max = 5000, read_time = 15, tasks = 80 },
  text = [[
IOR-4.1.0+dev: MPI Coordinated Test of Parallel I/O
Began               : Mon Jan  4 10:15:00 2027
Command line        : ./ior -C -k -e -o file -F -w -r -i 2 -a POSIX
Machine             : Linux cpu01
tasks               : 80
repetitions         : 2
Results:

access  bw(MiB/s)  IOPS    Latency(s)  open(s)   total(s)  iter
------  ---------  ----    ----------  --------  --------  ----
write   5000       111000  300.00      0.010000  310.03    0
read    9000       200000  9.00        0.010000  10.00     0
write   4000       99000   300.00      0.010000  387.50    1
read    4500       100000  9.00        0.010000  20.00     1
]],
}

M["iperf3 3.9 with --bidir and --get-server-output"] = {
  format = "iperf3",
  gives = { bandwidth = 9.39e9, retransmits = 12, reverse_bandwidth = 9.39e8 },
  text = [[
{
  "start": { "version": "iperf 3.9" },
  "intervals": [{ "sum": { "end": 1, "bytes": 1 }, "sum": { "end": 1, "bytes": 2 } }],
  "end": {
    "sum_sent": { "bits_per_second": 9400000000, "retransmits": 12 },
    "sum_received": { "bits_per_second": 9390000000 },
    "sum_sent": { "bits_per_second": 940000000, "retransmits": 0 },
    "sum_received": { "bits_per_second": 939000000 }
  },
  "server_output_json": {
    "start": { "version": "iperf 3.9" },
    "end": { "sum_sent": { "bits_per_second": 0 }, "sum_received": { "bits_per_second": 5 } }
  }
}
]],
}

M["iperf3 3.9 with --udp and --bidir"] = {
  format = "iperf3",
  gives = { sent_bandwidth = 2e7, packet_loss = 1.5, reverse_jitter = 0.25, bandwidth = false },
  text = [[
{
  "start": { "version": "iperf 3.9" },
  "intervals": [{ "sum": { "end": 1, "bytes": 1 }, "sum": { "end": 1, "bytes": 2 } }],
  "end": {
    "sum": { "bits_per_second": 20000000, "jitter_ms": 0.5, "lost_percent": 1.5 },
    "sum": { "bits_per_second": 10000000, "jitter_ms": 0.25, "lost_percent": 0 }
  }
}
]],
}

M["iperf3 with --json-stream"] = {
  format = "iperf3",
  gives = { bandwidth = 8e9 },
  text = [[
{"event":"start","data":{"version":"iperf 3.21"}}
{"event":"interval","data":{"sum":{"bits_per_second":1}}}
{"event":"end","data":{"sum_received":{"bits_per_second":8000000000}}}
]],
}

M["rccl-tests with -O 0"] = {
  format = "nccl",
  gives = {
    ["in_place_busbw size=1024"] = 30,
    ["busbw size=1024"] = false,
    in_place_peak_busbw = 30,
    peak_busbw = false,
  },
  text = [[
#                                                                 in-place
#       size         count      type   redop    root     time   algbw   busbw #wrong
        1024           256     float     sum      -1    10.00   11.00   30.00      0
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 30
]],
}

M["nccl-tests with -I 1 and -S 1"] = {
  format = "nccl",
  gives = { ["busbw size=8"] = 3, ["in_place_time size=8"] = 1.2e7, ["in_place_busbw size=8"] = 6 },
  text = [[
#              out-of-place (+ per-iteration)        in-place (+ per-iteration)
# size count type redop root time algbw busbw #wrong i_cv% time algbw busbw #wrong i_cv% timestamp
     8     2 half   sum   -1 1.00  2.00  3.00      0  9.50gpu01:7:8 [0] NCCL INFO Connected
  1.2e+07  5.00  6.00      0  9.50  2027-01-04 10:15:00
# Out of bounds values : 0 OK
# Avg bus bandwidth    : 4.5
]],
}

M["osu_ibarrier 5 with -f"] = {
  format = "osu",
  gives = { overall = 40, pure_comm = 25, overlap = 60 },
  text = [[
# OSU MPI Non-blocking Barrier Latency Test v5.7.1
# Overall = Coll. Init + Compute + MPI_Test + MPI_Wait

       Overall(us)       Compute(us)    Pure Comm.(us)        Overlap(%)
             40.00             30.00             25.00             60.00
]],
}

M.osu_init = {
  format = "osu",
  gives = { init_time = 294, max_init_time = 302, processes = 2 },
  text = "# OSU MPI Init Test v7.4\nnprocs: 2, min: 287 ms, max: 302 ms, avg: 294 ms\n",
}

return M
