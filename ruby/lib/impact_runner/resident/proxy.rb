# frozen_string_literal: true

module ImpactRunner
  module Resident
    # Has a fork do this process's work, and stands for it before whatever started the process.
    module Proxy
      PASSED_ON = %w[INT TERM HUP QUIT WINCH].freeze
      PATIENCE = "IMPACT_PATIENCE"

      class << self
        # Returns only if no checkpoint suits.
        def start(state)
          checkpoint, fork = Resident.native.attach(state)
          return unless fork

          PASSED_ON.each { |signal| trap(signal, "IGNORE") if trap(signal) { pass_on(signal, fork) } == "IGNORE" }
          until (status = Resident.native.await_end)
            pass_on("KILL", fork) if hung?
          end
          leave(checkpoint, status)
        end

        private

        # A library whose thread did not survive the fork may wait for it for ever. On a terminal it may be a debugger.
        def hung?
          heard = File.size?(File.join(ENV.fetch(VARIABLE), "results"))
          now = Process.clock_gettime(Process::CLOCK_MONOTONIC)
          @heard_at = now if @heard_at.nil? || heard != @heard
          @heard = heard
          !$stdin.tty? && now - @heard_at > ENV.fetch(PATIENCE).to_f
        end

        def pass_on(signal, fork)
          Process.kill(signal, -fork)
        rescue SystemCallError
          nil
        end

        def leave(checkpoint, status)
          File.write(File.join(ENV.fetch(VARIABLE), "forked"), "#{checkpoint} #{status}")
          return unless status.negative?

          # Ruby keeps the signals of a crash for itself.
          signal = PASSED_ON.include?(Signal.signame(-status)) ? -status : "KILL"
          trap(signal, "SYSTEM_DEFAULT") unless signal == "KILL"
          Process.kill(signal, Process.pid)
        ensure
          exit!(status.negative? ? 128 - status : status)
        end
      end
    end
  end
end
