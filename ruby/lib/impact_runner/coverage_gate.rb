# frozen_string_literal: true

module ImpactRunner
  # A run of some tests says nothing of the suite's coverage. So SimpleCov then checks no minimum, and leaves the
  # report of the last whole run alone.
  module CoverageGate
    # Prepended to SimpleCov itself.
    module Partial
      def run_exit_tasks! = (super unless CoverageGate.scratch_folder)

      # For a project that asks for the result itself, as Rails' parallel workers are often told to.
      def coverage_path = CoverageGate.scratch_folder || super
    end

    class << self
      # The block gives the session, if there is one.
      def install(&session)
        @session = session
        ImpactRecorder::Libraries.on("SimpleCov", :run_exit_tasks!) { |it| it.singleton_class.prepend(Partial) }
      end

      # Nil unless some tests are left out.
      def scratch_folder
        session = @session.call
        return if session.nil? || (session.plan.whole_suite? && !session.stopped?)

        File.join(session.folder, "coverage").tap { |folder| ::FileUtils.mkdir_p(folder) }
      end
    end
  end
end
