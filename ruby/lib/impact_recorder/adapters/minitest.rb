# frozen_string_literal: true

module ImpactRecorder
  module Adapters
    # Marks where Minitest's cases and classes begin and end, in 5 and 6, on threads and in forked workers.
    module Minitest
      TEST_FILE = %r{(_test|_spec|/test_[^/]*)\.rb\z}

      # Wraps setup, body and teardown.
      module Case
        def run(...)
          serial = Native.begin_case
          result = super
          Native.end_case(serial, Minitest.describe(self)) if serial
          result
        end
      end

      # Wraps all the cases of a class.
      module Group
        def run(reporter, options = {}) = Minitest.group(self, options) { super }
      end

      # In Minitest 6, the class's `run` is for a single case.
      module GroupSince6
        def run_suite(reporter, options = {}) = Minitest.group(self, options) { super }
      end

      # Notes which file defines each class: that is the one to hand to the runner.
      module Homes
        def inherited(klass)
          Minitest.note_home(klass, caller_locations)
          super
        end
      end

      @homes = ObjectSpace::WeakMap.new
      @places = {}

      class << self
        def install
          Definitions.on("Minitest::Runnable", :runnable_methods) do |runnable|
            runnable.singleton_class.prepend(Homes)
            runnable.singleton_class.prepend(runnable.respond_to?(:run_suite) ? GroupSince6 : Group)
          end
          Definitions.on("Minitest::Test", :capture_exceptions) { |test| test.prepend(Case) }
        end

        def note_home(klass, locations)
          loading = locations.find { |location| location.label&.start_with?("<top ", "<main>") } || locations.last
          place = [loading.path, locations.find { |location| location.path == loading.path }.lineno]
          # A weak map also holds its values weakly.
          @homes[klass] = @places[place] ||= [Native.project_path(loading.path) ? absolute(loading) : "", place.last]
        end

        def group(klass, options)
          Native.incomplete("the run was filtered") if filtered?(options)
          serial = Native.begin_group(label(klass))
          yield
        rescue Interrupt
          Native.incomplete("the run was interrupted")
          raise
        ensure
          Native.end_group(serial) if serial
        end

        def describe(test)
          failure = test.failures.find { |candidate| !candidate.is_a?(::Minitest::Skip) }
          outcome = failure ? :failed : (test.failures.empty? && :passed) || :skipped
          group = label(test.class)
          [:minitest, *place_of(test), "#{group}##{test.name}", group, outcome, failure&.message]
        end

        private

        def filtered?(options) = options.values_at(:filter, :include, :exclude).any?

        def label(klass) = klass.name || klass.to_s.gsub(/0x\h+/, "")

        def absolute(location) = location.absolute_path || location.path

        def place_of(test)
          home = @homes[test.class] || ["", 0]
          method = test.class.instance_method(test.name)
          at_home?(test, method, home.first) ? home : method.source_location
        rescue NameError
          home
        end

        def at_home?(test, method, home)
          path, = method.source_location
          return true unless (own = path && Native.project_path(path))
          return false if home.empty? || own == Native.project_path(home)

          # A class that several test files reopen has a home for each of its cases.
          method.owner != test.class || !TEST_FILE.match?(path)
        end
      end
    end
  end
end
