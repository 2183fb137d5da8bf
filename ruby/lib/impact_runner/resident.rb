# frozen_string_literal: true

module ImpactRunner
  # The suite's part in `impact serve`.
  #
  #   a warm-up     boots as a run would, and leaves a paused fork (a checkpoint) now and then    WarmUp, Pause
  #   a run         starts its command as ever; that Ruby hands its streams to the resident       Proxy
  #   a checkpoint  forks, and the fork goes on from the middle of the boot as that run           Pause, Afresh
  module Resident
    WARM_UP = "IMPACT_WARM_UP"

    class << self
      def start
        # With no extension nothing can pause, and the command would run the whole suite unasked.
        abort("impact: this Ruby cannot be recorded") if ENV.key?(WARM_UP) && !defined?(ImpactRecorder::Native)
        return unless defined?(ImpactRecorder::Native)

        require_relative(ENV.key?(WARM_UP) ? "resident/warm_up" : "resident/proxy")
        ENV.key?(WARM_UP) ? WarmUp.start(state) : Proxy.start(state)
      end

      def native = ImpactRecorder::Native::Resident

      private

      # What `ruby -r` and Bundler have done already.
      def state
        features = $LOADED_FEATURES.grep_v(/impact_r(ecorder|unner)/)
        [RUBY_DESCRIPTION, $PROGRAM_NAME, ARGV, $LOAD_PATH, features, File.umask].inspect
      end
    end
  end
end
