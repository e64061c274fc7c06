-- The texts of the error numbers that can end a submission or the start of a step, in Slurm 20.11
-- to 26.05, by what each one means. Those of `unclear` do not tell whose fault the failure was.
return {
  unreachable = [[
    Unable to contact slurm controller (connect failure)
    I/O error writing script/environment to file
    Slurm backup controller in standby mode
    System submissions disabled
    Unable to connect to database
    Controller is in standby mode, try a different controller
    Rate limit exceeded, please retry momentarily
    Rate limit exceeded, please retry later
    Connection refused
    No route to host
    Network is unreachable
  ]],
  broken_off = [[
    Unexpected message received
    Communication connection failure
    Message send failure
    Message receive failure
    Communication shutdown failure
    Incompatible versions of client and server code
    I/O stream version number error
    Protocol authentication error
    Insane message length
    Unable to contact slurm controller (send failure)
    Unable to contact slurm controller (receive failure)
    Unable to contact slurm controller (shutdown failure)
    Unix socket name exceeded maximum length
    Received zero length message
    Received message length < 0
    Header lengths are longer than data received
    Socket timed out on send/recv operation
    Zero Bytes were transmitted or received
    Invalid authentication credential
    Failed to open authentication public key
    Failed to connect to authentication agent
    Authentication credential invalid
    Cannot unpack credential
    Authentication does not apply to request
    Unexpected missing socket error
    Unable to process incoming file descriptor
    Unable to process outgoing file descriptor
    Unable to process incoming and outgoing file descriptors
    Authentication credential expired
    Unable to proxy slurmstepd message
    Rejecting authentication of user nobody or group nobody
    Unable to query kernel for socket peer credential
    TLS missing but required for connection
    Read would block
    Write would block
    Connection rejected by handler
    Connection forced closed by quiesce timeout
    Connection timed out establishing
    Connection timed out writing
    Connection timed out reading
    Connection reset by peer
    Broken pipe
    Transport endpoint is not connected
    Failed to send entire message
  ]],
  full = [[
    Unable to create job record, try again
    Requested nodes are busy
    Required ports are in use
    Max powered up nodes reached
    MaxJobCount limit reached
    Resource temporarily unavailable
  ]],
  node = [[
    Can't find an address, check slurm.conf
    Error configuring interconnect
    Error generating job credential
    Switch resources currently not available
    Pipe error on task spawn
    User not found on host
    Group ID not found on host
    Invalid job credential
    Job credential revoked
    Job credential expired
    Job credential replayed
    Slurmd could not create a batch directory or file
    Slurmd could not chown or chmod a batch directory
    Slurmd could not create a batch script
    Slurmd could not chown or chmod a batch script
    Slurmd could not set up environment for batch job
    Slurmd shared memory error
    Slurmd could not set UID or GID
    Slurmd could not set session ID
    Slurmd could not spawn I/O thread
    Slurmd could not fork job
    Slurmd could not connect IO
    Job prolog failed
    Too many job steps on node
    Job killed due node failure
    Spank plugin failure, node failed
  ]],
  rejected = [[
    Invalid MPI plugin name
    Invalid partition name specified
    No partition specified or system default partition
    Access/permission denied
    User's group not permitted to use this partition
    Requested nodes not in this partition
    More processors requested than permitted
    Node count specification invalid
    Job size specification needs to be provided
    Job script not specified
    Invalid user id
    Duplicate job id
    Pathname of a file, directory or other parameter too long
    Immediate execution impossible, insufficient priority
    Requested node configuration is not available
    Requested partition configuration not available now
    Invalid job id specified
    Invalid node name specified
    Task distribution specification invalid
    Task count specification invalid
    Invalid feature specification
    Immediate execution impossible, resources too fragmented for allocation
    Requested operation not supported on this system
    Requested operation is presently disabled
    Job dependency problem
    Current SwitchType does not permit arbitrary task distribution
    Requested more tasks than available processors
    Memory required by task is not available
    Invalid account or account/partition combination specified
    Invalid qos specification
    Invalid wckey specification
    Invalid license specification
    Job violates accounting/QOS policy (job submit limit, user's size and/or time limits)
    Requested time limit is invalid (missing or exceeds some limit)
    Access denied to requested reservation
    Requested reservation is invalid
    Invalid time specified
    Requested reservation not usable now
    Requires more ports than can be reserved
    Job steps can not be run on this cluster
    Required node not available (down, drained or reserved)
    CPU count specification invalid
    Required partition not available (inactive or drain)
    Circular job dependency
    Invalid generic resource (gres) specification
    Requested account has breached requested QOS usage threshold
    Step limit reached for this job
    Job is current suspended, requested operation disabled
    Job can not start immediately
    Invalid job array specification
    Burst Buffer permission denied
    Burst Buffer resource limit exceeded
    Burst Buffer request invalid
    Invalid mcs_label specified
    Waiting for burst buffer
    Duplicate generic resource (gres) specification
    Duplicate job step id
    X11 forwarding not available
    Invalid group id
    Job --batch option is invalid or not a subset of --constraints
    Invalid Trackable RESource (TRES) specification
    Invalid GRES specification (with and without type identification)
    Multiple KNL NUMA and/or MCDRAM constraints require use of a heterogeneous job
    Requested GRES option unsupported by configured SelectType plugin
    Invalid --nice value
    Invalid time-min specification (exceeds job's time or other limits)
    Immediate execution impossible. Individual job submission scheduling attempts deferred
    Environment is missing in job
    Multiple partition job request not supported when a partition is set in the association
    Invalid accounting frequency requested
    Slurmd could not execve job
    Invalid cluster feature specification
    Invalid cluster name
    No eligible clusters for federated job
    Time limit specification required, but not provided
    Invalid KNL configuration (MCDRAM or NUMA option)
    Cannot request more threads per core than the job allocation
    Container runtime not configured or invalid
    Invalid preferred feature specification
    Insufficient GRES available in allocation
    Unable to satisfy cpu bind request
    Unable to layout tasks on given cpus
    Container support is not configured
    Unspecified error
    Licenses currently unavailable
    Invalid container id specified
    Job cannot be submitted without the current working directory specified.
    Invalid group ID
    Unable to resolve group ID to group name
    Invalid user ID
    Unable to resolve user ID to user name
    Invalid or unknown association
    Invalid QOS specification, relative QOS can only be used in a single partition per cluster.
    Invalid extra constraints specification
    RestrictedCoresPerGPU: Not enough unique cores per GPU
    RestrictedCoresPerGPU: Missing core topology for GPUs
    RestrictedCoresPerGPU: No GPUs configured on node
    Job --batch option is invalid or not a subset of --constraint
    Requested topology configuration is not available
    Preemption is required but is disabled on this system
    Spank plugin failure, job failed
    Invalid or NULL Lua state pointer
    Lua script loading failed due to invalid syntax
    Requested Lua function not found
    Lua function returned nil or table instead of numeric result
    Lua function execution failed for unknown reasons
    Lua function execution failed due to runtime error
    Lua function execution failed due to memory allocation failure. Either not enough memory for Lu
    Lua function execution failed due to unknown failure in Lua's garbage collector
    Unknown or unparsable Lua type found at top of Lua stack
    Requested operation requires extern step
    Invalid configuration for external job
    Required nodes lack available resources
    Required nodes do not fit topology
    No suitable topology unit found
    No suitable topology unit found for segment
    Insufficient resources in topology unit
    Weight-based selection could not satisfy request within topology unit
    Exceeded maximum node limit during topology allocation
    No available nodes in topology
    Unknown error 12345
    Operation not permitted
  ]],
  unclear = [[
    Operation now in progress
    MPI plugin's pre-launch setup failed
    Plugin initialization failed
    Job/step already completing or completed
    Job is pending execution
    PrologSlurmctld is still running
    Slurm internal error, contact system administrator
    Job step already exists
    Words that no release has used yet
  ]],
}
