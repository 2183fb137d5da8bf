# frozen_string_literal: true

module ImpactRunner
  module Resident
    # Leaves a paused fork behind. `take` returns in the boot itself, and once more in each fork of that fork.
    module Pause
      # Bound now, since a boot may stop the clock.
      CLOCK = Process.method(:clock_gettime)
      CHILDREN = Dir.method(:children)
      # Timeout starts its thread again, and that of concurrent-ruby only frees memory.
      DISPENSABLE = %r{/timeout\.rb:|/concurrent/atomic/ruby_thread_local_var\.rb:}

      class << self
        def install
          @began = now
          @rubys_threads = native_threads
        end

        # How long a fresh process would have taken to get here.
        def seconds = now - @began

        # What keeps the process from pausing now, in words.
        def obstacle
          return "it has left a thread running" if threads?

          Database.release || (Resident.native.obstacle && (GC.start || Resident.native.obstacle))
        end

        # `loads` are the files whose loading has begun. The last of them may not have been read yet.
        def take(place, helper, loads)
          spent = seconds
          Afresh.remember
          Resident.native.note_features($LOADED_FEATURES)
          Resident.native.enter_pause(place, spent, helper, $LOADED_FEATURES | loads, $LOAD_PATH)
          first = Process.fork
          first ? Resident.native.leave_pause(first) : wait_for_orders
          @began = now - spent
        rescue SystemCallError
          Resident.native.leave_pause(nil)
        end

        private

        def now = CLOCK.call(Process::CLOCK_MONOTONIC)

        def threads?
          others = Thread.list.reject { |it| it == Thread.main || dispensable?(it) }
          Thread.current != Thread.main || others.any? || native_threads > @rubys_threads
        end

        # Rails marks the threads that a fork can do without.
        def dispensable?(thread) = thread.thread_variable_get(:fork_safe) || DISPENSABLE.match?(thread.inspect.b)

        def native_threads
          CHILDREN.call("/proc/self/task").size - Thread.list.size
        rescue SystemCallError
          0
        end

        # The checkpoint itself never leaves this method, and runs no exit handler.
        def wait_for_orders
          checkpoint = Resident.native.detach ? Process.fork : return
          checkpoint ? Resident.native.register(checkpoint) : is_fork = serve && resume
        ensure
          Process.exit!(0) unless is_fork
        end

        def serve
          until (order = Resident.native.await_order) == false
            next unless order

            fork = Process.fork or return true
            Resident.native.adopt(fork)
          end
        end

        def resume
          variables = Resident.native.resume
          return false unless Database.unchanged?

          Afresh.begin(variables)
          Resident.native.confirm
          true
        end
      end
    end
  end
end
