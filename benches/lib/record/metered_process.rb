# frozen_string_literal: true

require "fiddle"

module Benches
  # What a process used, together with the descendants that it waited for. The peak is that of the largest one.
  Usage = Struct.new(:status, :cpu_seconds, :peak_bytes)

  # A child process whose resource usage is read when it ends. Ruby has no wait4, hence Fiddle.
  class MeteredProcess
    WAIT4 = Fiddle::Function.new(Fiddle::Handle::DEFAULT["wait4"],
                                 [Fiddle::TYPE_INT, Fiddle::TYPE_VOIDP, Fiddle::TYPE_INT, Fiddle::TYPE_VOIDP],
                                 Fiddle::TYPE_INT)
    # `struct rusage` on 64-bit Linux and macOS starts with two timevals and the peak resident size.
    RUSAGE_BYTES = 144
    RUSAGE_FIELDS = "qlx4qlx4q"
    PEAK_UNIT = RUBY_PLATFORM.include?("darwin") ? 1 : 1024
    POLL_SECONDS = 0.1

    def initialize(environment, command, folder:, log:)
      @pid = Process.spawn(environment, [command.first, command.first], *command.drop(1),
                           chdir: folder, in: File::NULL, %i[out err] => [log, "w"], pgroup: true)
    end

    # Polls, because Ctrl-C cannot interrupt a blocking call made through Fiddle.
    def wait
      status = "\0".b * 4
      rusage = "\0".b * RUSAGE_BYTES
      sleep POLL_SECONDS while (result = WAIT4.call(@pid, status, Process::WNOHANG, rusage)).zero?
      raise SystemCallError.new("wait4", Fiddle.last_error) if result.negative?

      @pid = nil
      usage(status.unpack1("i"), rusage)
    end

    # Ends the process and its descendants, unless it has been waited for.
    def stop
      return unless @pid

      Process.kill("KILL", -@pid)
      wait
    end

    private

    def usage(status, rusage)
      user, user_micros, system, system_micros, peak = rusage.unpack(RUSAGE_FIELDS)
      signal = status & 0x7f
      Usage.new(signal.zero? ? status >> 8 : 128 + signal,
                user + system + ((user_micros + system_micros) / 1e6), peak * PEAK_UNIT)
    end
  end
end
