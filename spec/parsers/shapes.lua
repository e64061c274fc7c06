-- Logs as other versions and flags of the benchmarks print them, with invented numbers. `gives` has
-- some of their values, and `false` for one that must be absent.
local gpu_logs = require "spec.parsers.gpu_logs"

local M = {}

M["DCGM 3, whose figures share one text"] = {
  format = "dcgm",
  gives = { ["gpu_to_host_bandwidth gpu=0"] = 24.5, ["host_to_gpu_latency gpu=0"] = 2.25 },
  text = gpu_logs.dcgm(3, {
    { "Deployment", "Persistence Mode", { { "Fail", id = 29, severity = 5 } } },
    {
      "Integration",
      "PCIe",
      { { "Pass", info = "GPU to Host bandwidth:\t24.50 GB/s, Host to GPU latency:\t2.250 us" } },
    },
  }),
}

M["nvbandwidth's JSON"] = {
  format = "nvbandwidth",
  gives = {
    ["bandwidth column=0 row=1 test=device_to_device_memcpy_read_ce"] = 390.5,
    ["bandwidth column=0 row=0 test=device_to_device_memcpy_read_ce"] = false,
    ["latency column=0 row=0 test=host_device_latency_sm"] = 700,
  },
  text = gpu_logs.nvbandwidth_json({
    { "device_to_device_memcpy_read_ce", { { false, 391 }, { 390.5, false } } },
    { "host_device_latency_sm", { { 700 } } },
  }),
}

M["perftest's latency"] = {
  format = "perftest",
  gives = { ["latency device=mlx5_0 size=2"] = 1.5, ["latency_p99 device=mlx5_0 size=2"] = 2.25 },
  text = gpu_logs.perftest({
    test = "RDMA_Read Latency",
    header = " #bytes #iterations    t_min[usec]    t_max[usec]  t_typical[usec]    t_avg[usec]"
      .. "    t_stdev[usec]   99% percentile[usec]   99.9% percentile[usec] ",
    rows = { " 2       1000     1.25     9.00    1.40  \t  1.50     \t0.10\t\t2.25 \t\t8.00   " },
  }),
}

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

M["GROMACS's stderr, with the columns of 2026"] = {
  format = "gromacs",
  gives = { performance = 86.4, step_time = 2, atom_step_rate = 1.5, total_energy = false },
  text = [[
                  :-) GROMACS - gmx grompp, 2026.1 (-:
                  :-) GROMACS - gmx mdrun, 2026.1 (-:
starting mdrun 'Water'
               Core t (s)   Wall t (s)        (%)
       Time:     8000.000     4000.000      200.0
                         1h06:40
                 (ns/day)    (hour/ns)    (ms/step)  (Matom*steps/s)
Performance:       86.400        0.278        2.000            1.500
]],
}

M["GROMACS with GMX_DETAILED_PERF_STATS, of which only the end is kept"] = {
  format = "gromacs",
  gives = { performance = 86.4, wall_time = 4 },
  text = [[
               Core t (s)   Wall t (s)        (%)
       Time:        8.000        4.000      200.0
               (Mnbf/s)   (GFlops)   (ns/day)  (hour/ns)
Performance:    700.250     31.500     86.400      0.278
]],
}

M["GROMACS minimising energy"] = {
  format = "gromacs",
  gives = { potential_energy = -5123.25, max_force = 95.5, performance = false },
  text = [[
GROMACS:      gmx mdrun, version 2022.5
Started Steepest Descents on rank 0 Mon Jan  4 10:15:00 2027
Steepest Descents converged to Fmax < 100 in 31 steps
Potential Energy  = -5.1232500e+03
Maximum force     =  9.5500000e+01 on atom 12
Finished mdrun on rank 0 Mon Jan  4 10:15:01 2027
]],
}

M["GROMACS appending over the end of a part that was stopped"] = {
  format = "gromacs",
  gives = { performance = 20, wall_time = 4 },
  text = [[
GROMACS:      gmx mdrun, version 2022.5
Started mdrun on rank 0 Thu Dec 31 23:15:00 2026
Received the TERM signal, stopping within 100 steps
Restarting from checkpoint, appending to previous log file.
GROMACS:      gmx mdrun, version 2022.5
Started mdrun on rank 0 Mon Jan  4 10:15:00 2027
               Core t (s)   Wall t (s)        (%)
       Time:        9.000        9.000      100.0
                 (ns/day)    (hour/ns)
Performance:       10.000        2.400
Finished mdrun on rank 0 Thu Dec 31 23:15:09 2026
               Core t (s)   Wall t (s)        (%)
       Time:        4.000        4.000      100.0
                 (ns/day)    (hour/ns)
Performance:       20.000        1.200
Finished mdrun on rank 0 Mon Jan  4 10:15:04 2027
]],
}

M["LAMMPS with several runs"] = {
  format = "lammps",
  gives = {
    ["loop_time run=1"] = false,
    ["loop_time run=2"] = 0.5,
    ["performance run=2"] = false,
    ["performance run=3"] = 43200,
    ["step_rate run=4"] = 50,
  },
  text = [[
LAMMPS (29 Oct 2020)
ERROR: ld.so: object 'libx.so' from LD_PRELOAD cannot be preloaded: ignored.
Loop time of 1e-06 on 1 procs for 0 steps with 500 atoms
Loop time of 0.5 on 1 procs for 17 steps with 500 atoms
Minimization stats:
Loop time of 1 on 1 procs for 100 steps with 500 atoms
Performance: 43200.000 tau/day, 100.000 timesteps/s
Loop time of 2 on 1 procs for 100 steps with 500 atoms
Performance: 21600.000 tau/day, 50.000 timesteps/s
Total wall time: 0:00:03
]],
}

M["HPCG 3.0, as Intel's build names it"] = {
  format = "hpcg",
  gives = { gflops = 7.25, time = 60.5, spmv = 8.5, mg = 7.5, waxpby = false, processes = 2 },
  text = [[
n104-2p-1t version: V3.0
Machine Summary:
  Distributed Processes: 2
Benchmark Time Summary:
  Total: 60.5
Floating Point Operations Summary:
  Raw SpMV: 6.5e+10
  Total: 4.4e+11
GFLOP/s Summary:
  Raw WAXPBY: inf
  Raw SpMV: 8.5
  Raw MG: 7.5
__________ Final Summary __________:
  HPCG result is VALID with a GFLOP/s rating of: 7.25
]],
}

M["the one line of Intel's HPCG"] = {
  format = "hpcg",
  gives = { gflops = 7.25, time = false },
  text = "HPCG result is VALID with a GFLOP/s rating of 7.250000\n",
}

M["rocHPCG's summary"] = {
  format = "hpcg",
  gives = { gflops = 150.5, bandwidth = 1141.5, time = 1801.25, mg = 170.5 },
  text = [[
rocHPCG version: 0.8.1-abc (based on hpcg-3.1)
Total Time: 1801.25 sec
MG     =   170.5 GFlop/s ( 1316.0 GB/s)     170.5 GFlop/s per process ( 1316.0 GB/s per process)
Total  =   160.5 GFlop/s ( 1217.0 GB/s)     160.5 GFlop/s per process ( 1217.0 GB/s per process)
Final  =   150.5 GFlop/s ( 1141.5 GB/s)     150.5 GFlop/s per process ( 1141.5 GB/s per process)
]],
}

M["IMB with groups, modes and overlap"] = {
  format = "imb",
  gives = {
    ["time benchmark=Multi-PingPong group=1 size=8"] = 4,
    ["time benchmark=Unidir_Put mode=aggregate size=8"] = 0.5,
    ["time benchmark=Unidir_Put mode=non-aggregate size=8"] = 8,
    ["overlap benchmark=Ibcast size=8"] = 50,
    ["bandwidth benchmark=Multi-PingPong group=0 size=0"] = false,
  },
  text = [[
#    Intel (R) MPI Benchmarks 2018, MPI-1 part
# Benchmarking Multi-PingPong
# ( 2 groups of 2 processes each running simultaneous )
# Group  0:     0    1
        Group       #bytes #repetitions      t[usec]   Mbytes/sec
            0            0         1000         1.00         0.00
            0            8         1000         2.00         4.00
            1            8         1000         4.00         2.00
# Benchmarking Unidir_Put
# #processes = 2; rank order (rowwise):
#    MODE: AGGREGATE
       #bytes #repetitions      t[usec]   Mbytes/sec
            8         1000         0.50        16.00
# Benchmarking Unidir_Put
# #processes = 2
#    MODE: NON-AGGREGATE
       #bytes #repetitions      t[usec]   Mbytes/sec
            8          100         8.00         1.00
# Benchmarking Ibcast
# #processes = 2
       #bytes #repetitions t_ovrl[usec] t_pure[usec]  t_CPU[usec]   overlap[%]
            8         1000         3.00         2.00         2.00        50.00
# All processes entering MPI_Finalize
]],
}

return M
