"""Runs a command in a guest of the test cluster as if it were a local one, for spec/support/guest.

    guest_exec.py serve ADDRESS READY_FILE         in the guest
    guest_exec.py run ADDRESS PID_FOLDER COMMAND...

The command gets the caller's folder, environment and standard streams. The caller ends as the
command does, by a signal too, which ssh cannot do. The command is killed if the caller is. Its
process id is written to a file in PID_FOLDER that is named after the caller's.
"""
import marshal
import os
import select
import signal
import socket
import sys
import threading

PORT = 6820
CHUNK = 65536
FORWARDED = (signal.SIGHUP, signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)
sending = threading.RLock()


def write_all(descriptor, data):
    while data:
        data = data[os.write(descriptor, data):]


def read_exactly(descriptor, size):
    data = b""
    while len(data) < size:
        part = os.read(descriptor, size - len(data))
        if not part:
            raise EOFError("the connection between the guest and its caller was closed")
        data += part
    return data


def send(link, *message):
    data = marshal.dumps(message)
    with sending:
        write_all(link, len(data).to_bytes(4, "big") + data)


def receive(link):
    return marshal.loads(read_exactly(link, int.from_bytes(read_exactly(link, 4), "big")))


def start_command(argv, folder, environment):
    """Returns its process id, and our ends of its three streams."""
    (stdin, feed), (output, stdout), (errors, stderr) = os.pipe(), os.pipe(), os.pipe()
    pid = os.fork()
    if pid == 0:
        try:
            for number, descriptor in enumerate((stdin, stdout, stderr)):
                os.fchmod(descriptor, 0o666)  # Another user may open it again, as /dev/stdout.
                os.dup2(descriptor, number)
            for number in (signal.SIGPIPE, signal.SIGXFSZ):
                signal.signal(number, signal.SIG_DFL)
            os.setsid()
            os.chdir(folder if os.path.isdir(folder) else "/")
            os.execvpe(argv[0], argv, environment)
        except OSError as error:
            os.write(2, f"guest: {argv[0]}: {error.strerror}\n".encode())
        os._exit(127)
    for descriptor in (stdin, stdout, stderr):
        os.close(descriptor)
    return pid, feed, {output: 1, errors: 2}


def obey_caller(link, pid, feed):
    try:
        while True:
            kind, value = receive(link)
            if kind == "signal":
                os.kill(pid, value)
            elif not value:
                os.close(feed)
            else:
                try:
                    write_all(feed, value)
                except BrokenPipeError:
                    pass
    except (EOFError, ConnectionError):
        os.kill(pid, signal.SIGKILL)


def attend(link):
    signal.signal(signal.SIGCHLD, signal.SIG_DFL)
    pid, feed, streams = start_command(*receive(link))
    send(link, "pid", pid)
    listening = threading.Thread(target=obey_caller, args=(link, pid, feed))
    listening.start()
    # A daemon may keep the streams open, so they are read only until the command itself has ended.
    ended = os.pidfd_open(pid)
    while (ready := select.select([*streams, ended], [], [])[0]) != [ended]:
        for stream in streams.keys() & ready:
            if data := os.read(stream, CHUNK):
                send(link, streams[stream], data)
            else:
                del streams[stream]
    end = os.waitid(os.P_PID, pid, os.WEXITED | os.WNOWAIT)
    send(link, "end", end.si_status if end.si_code == os.CLD_EXITED else -end.si_status)
    # Input that is unread at the close would reset the connection, and lose that last message.
    listening.join()


def open_socket():
    opened = socket.socket()
    opened.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return opened


def serve(address, ready_file):
    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    listener = open_socket()
    listener.bind((address, PORT))
    listener.listen(64)
    open(ready_file, "w").close()
    while True:
        link = listener.accept()[0].detach()
        if os.fork() == 0:
            try:
                attend(link)
            finally:
                os._exit(0)
        os.close(link)


def pass_input(link):
    while data := os.read(0, CHUNK):
        send(link, "input", data)
    send(link, "input", b"")


def end_as(code):
    if code < 0:
        if -code in FORWARDED or -code == signal.SIGPIPE:
            signal.signal(-code, signal.SIG_DFL)
        os.kill(os.getpid(), -code)
    os._exit(code)


def run(address, pid_folder, *argv):
    connection = open_socket()
    connection.connect((address, PORT))
    link = connection.fileno()
    send(link, argv, os.getcwd(), dict(os.environ))
    for number in FORWARDED:
        signal.signal(number, lambda number, _: send(link, "signal", number))
    threading.Thread(target=pass_input, args=(link,), daemon=True).start()
    while True:
        kind, value = receive(link)
        if kind == "pid":
            with open(f"{pid_folder}/{os.getpid()}", "w") as record:
                record.write(str(value))
        elif kind == "end":
            end_as(value)
        else:
            write_all(kind, value)


{"serve": serve, "run": run}[sys.argv[1]](*sys.argv[2:])
