# frozen_string_literal: true

module ImpactRecorder
  # Keeps the recorder's own errors from the suite. All that it does among the suite's code runs in here.
  module Guard
    # An error that another thread raises in this one, as Timeout does, is the suite's and waits for it.
    DEFERRED = { StandardError => :never }.freeze

    # Gives nil after an error, and the map will say that it is partial.
    def self.run
      ::Thread.handle_interrupt(DEFERRED) do
        yield
      rescue StandardError, ScriptError => e
        # With no recording there is nowhere else to tell of it.
        raise unless defined?(ImpactRecorder::Native)

        Native.fault([e.class, e.backtrace&.first].map { |part| part.to_s.b }.join(" at "))
        nil
      end
    end
  end
end
