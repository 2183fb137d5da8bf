# frozen_string_literal: true

module ImpactRecorder
  module Adapters
    # Marks where RSpec's examples and groups begin and end. It listens on the reporter, so it is in
    # no example's backtrace, and it leaves the configuration alone.
    module RSpec
      # Each run in a process has a reporter of its own.
      module Reporter
        def example_group_started(group)
          RSpec.serials[group] = Native.begin_group(group.id)
          super
        end

        def example_group_finished(group)
          super
        ensure
          RSpec.serials.delete(group)&.then { |serial| Native.end_group(serial) }
        end

        def example_started(example)
          RSpec.serials[example] = Native.begin_case
          super
        end

        def example_finished(example)
          super
        ensure
          RSpec.serials.delete(example)&.then { |serial| Native.end_case(serial, RSpec.describe(example)) }
        end

        def finish
          RSpec.reason_for_stopping&.then { |reason| Native.incomplete(reason) }
          super
        end
      end

      @serials = {}.compare_by_identity

      class << self
        attr_reader :serials

        def install
          Definitions.on("RSpec::Core::Reporter", :example_finished) do |reporter|
            @folder = Dir.pwd
            reporter.prepend(Reporter)
          end
        end

        def describe(example)
          metadata = example.metadata
          result = example.execution_result
          [:rspec, absolute(metadata[:rerun_file_path]), line_of(metadata), example.full_description,
           metadata[:scoped_id], result.status, result.status == :failed ? failure(result.exception) : nil]
        end

        def reason_for_stopping
          world = ::RSpec.world
          return "a spec file or a suite hook raised an error" if world.non_example_failure
          return "the run was interrupted" if world.wants_to_quit
          return "it was a dry run" if ::RSpec.configuration.dry_run?

          "the run was filtered" unless ::RSpec.configuration.inclusion_filter.empty?
        end

        private

        # RSpec's paths are relative to where it started, and a test may have moved since.
        def absolute(path) = path.start_with?("/") ? path : "#{@folder}/#{path}"

        def failure(error)
          "#{error.class}: #{error.message}"
        rescue StandardError
          "an error without a readable message"
        end

        # A shared example is placed at the nearest group that is in the spec file.
        def line_of(metadata)
          file = metadata[:rerun_file_path]
          place = metadata[:file_path] == file ? metadata : metadata[:example_group]
          place = place[:parent_example_group] until place.nil? || place[:file_path] == file
          place ? place[:line_number] : 0
        end
      end
    end
  end
end
