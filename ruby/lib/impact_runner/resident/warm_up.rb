# frozen_string_literal: true

require_relative "afresh"
require_relative "database"
require_relative "parsed"
require_relative "pause"

module ImpactRunner
  module Resident
    # Decides where a boot pauses, and ends it where the plan would first matter. In a fork for a run it does nothing.
    module WarmUp
      # A checkpoint is left before a project's file once this much work would be lost without it.
      LEAST_SECONDS = 0.15
      LEAST_SHARE = 0.04
      HELPERS = { "minitest" => %w[test/test_helper], "rspec" => %w[spec/rails_helper spec/spec_helper] }.freeze

      # Ruby calls this before it reads any file that is required or loaded.
      module Loading
        def load_iseq(path)
          WarmUp.before_load(path)
          super if defined?(super)
        end
      end

      # Prepended to the driver.
      module Start
        def start(framework, **)
          # Minitest has drawn its seed by now.
          framework == "minitest" ? WarmUp.halt(tests: true) : WarmUp.reach_tests(framework)
          super
        end

        def case_began(_test)
          WarmUp.halt("a test began to run")
          super
        end
      end

      # Prepended to Minitest, for a command that loads the test files by itself.
      module MinitestRun
        def run(...)
          WarmUp.pause("the run of the tests")
          super
        end
      end

      class << self
        def start(state)
          Resident.native.begin(state)
          Resident.native.note_read($PROGRAM_NAME)
          @paused_at = 0
          @loads = []
          [Pause, Afresh, Database, Parsed].each(&:install)
          watch_loads
          watch_effects
          Driver.prepend(Start)
          ImpactRecorder::Libraries.on("Minitest::Runnable", :runnable_methods) do
            ::Minitest.singleton_class.prepend(MinitestRun)
          end
        end

        def warming? = Resident.native.warming?

        def before_load(path)
          return unless warming?

          own = ImpactRecorder::Native.project_path(path)
          spent = Pause.seconds - @paused_at
          @loads << path
          # By asking, the checkpoint comes to depend on the file being there.
          pause(own) if own && spent > LEAST_SECONDS && spent > @paused_at * LEAST_SHARE && File.file?(path)
          Resident.native.note_read(path)
        end

        # The test files are to load next. Nearly all of them begin by requiring the helper.
        def reach_tests(framework)
          load_helper(helper_for(framework)) if warming?
          Parsed.load_ahead if warming?
          pause("the test files", last: true)
          halt(tests: true)
          Afresh.restore_variables
        end

        def pause(place, last: false)
          return unless warming?

          GC.start if last
          obstacle = Pause.obstacle
          @obstacle = obstacle && (@obstacle || "#{obstacle} (before #{place})")
          return if obstacle

          Pause.take(place, @helper, @loads)
          @paused_at = Pause.seconds
        end

        def halt(obstacle = @obstacle, tests: false)
          return unless warming?

          Resident.native.halt(tests, obstacle)
          Process.exit!(1)
        end

        private

        def load_helper(helper)
          pause("the test helper") if helper && Pause.seconds - @paused_at > LEAST_SECONDS
          return unless helper && warming?

          @helper = File.basename(helper, ".rb")
          require helper
        end

        def helper_for(framework)
          paths = HELPERS.fetch(framework, []).map { |name| File.join(ENV.fetch("IMPACT_ROOT"), "#{name}.rb") }
          paths.find { |path| File.file?(path) }.then { |path| path unless $LOADED_FEATURES.include?(path) }
        end

        def watch_loads
          RubyVM::InstructionSequence.singleton_class.prepend(Loading)
          # Bootsnap puts itself first, and passes nothing on.
          ImpactRecorder::Libraries.on("Bootsnap::CompileCache::ISeq::InstructionSequenceMixin", :load_iseq) do |mixin|
            mixin.prepend(Loading.dup)
          end
          @misses = TracePoint.new(:raise) { |event| note_miss(event.raised_exception) }.tap(&:enable)
        end

        def note_miss(error)
          return @misses.disable unless warming?

          Resident.native.note_missed(error.path) if LoadError === error # rubocop:disable Style/CaseEquality
        end

        def watch_effects
          ImpactRecorder::Watch.singleton_methods_of(File, %i[unlink delete symlink], :effect)
          ImpactRecorder::Watch.singleton_methods_of(Dir, %i[mkdir rmdir], :effect)
          ImpactRecorder::Watch.singleton_methods_of(Process, %i[pid], :pid)
        end
      end
    end
  end
end
