# frozen_string_literal: true

require_relative "frameworks"
require_relative "definitions"
require_relative "census"
require_relative "watch"
require_relative "observer"
require_relative "probes"
require_relative "interpreter"

module ImpactRecorder
  # The recording of one process, from its first line to its exit.
  module Session
    PARTS = [Interpreter, Observer, Probes, Definitions].freeze

    class << self
      def start
        raise LoadError, "IMPACT_ROOT is not a folder" unless Native.start(RUBY_VERSION)

        # A run that makes no map needs no census.
        @brief = ENV.key?("IMPACT_BRIEF")
        # The first to be enabled hears last, so nothing is noted between the start of a load and its first line.
        TracePoint.new(:script_compiled) do |event|
          Guard.run { Native.compiled(event.instruction_sequence, event.eval_script) }
        end.enable
        PARTS.each(&:install)
        # Registered before any test framework's handler, so it runs after them all.
        at_exit { finish }
        Frameworks::ADAPTERS.each { |adapter| adapter.after_run { finish } }
      end

      private

      def finish
        Guard.run do
          Native.features($LOADED_FEATURES)
          Libraries.missed.each { |hook| Native.signal(hook) }
          Probes::LoadedGems.finish unless @brief
          Census.take unless Native.within_test? || @brief
        end
      ensure
        Native.finish
      end
    end
  end
end
