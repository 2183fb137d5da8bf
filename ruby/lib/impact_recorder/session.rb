# frozen_string_literal: true

require_relative "definitions"
require_relative "census"
require_relative "watch"
require_relative "adapters/minitest"
require_relative "adapters/rspec"
require_relative "probes"
require_relative "interpreter"

module ImpactRecorder
  # The recording of one process, from its first line to its exit.
  module Session
    PARTS = [Interpreter, Adapters::Minitest, Adapters::RSpec, Probes].freeze

    class << self
      def start
        raise LoadError, "IMPACT_ROOT is not a folder" unless Native.start(RUBY_VERSION)

        # `impact run` makes no map, and so needs no census.
        @for_run = ENV.key?("IMPACT_RUN")
        PARTS.each(&:install)
        Definitions.listen
        TracePoint.new(:script_compiled) { |event| Native.compiled(event.instruction_sequence, event.eval_script) }
                  .enable
        # Registered before any test framework's handler, so it runs after them all.
        at_exit { finish }
        # Unless `ruby -rminitest/autorun` came first.
        ::Minitest.after_run { finish } if defined?(::Minitest.after_run)
      end

      private

      def finish
        Native.features($LOADED_FEATURES)
        Census.take unless Native.within_test? || @for_run
      rescue StandardError => e
        Native.incomplete("the classes could not be listed (#{e.class})")
      ensure
        Native.finish
      end
    end
  end
end
