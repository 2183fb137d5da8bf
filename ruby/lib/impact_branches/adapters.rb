# frozen_string_literal: true

module ImpactBranches
  # Picks the planned tests in Minitest and RSpec, and marks where each begins and ends.
  module Adapters
    # The counters belong to the process, so tests on threads take turns.
    TURN = Thread::Mutex.new
    NAME = Module.instance_method(:name)

    # For Minitest::Test's class methods.
    module MinitestFilter
      def runnable_methods = super.select { |test| ImpactBranches.meter.planned?("#{name}##{test}") }
    end

    # For Minitest::Test.
    module MinitestCase
      def run(...)
        key = "#{self.class.name}##{name}"
        return super if TURN.owned? || !ImpactBranches.meter.planned?(key)

        TURN.synchronize do
          ImpactBranches.meter.begin_test(key)
          super.tap { ImpactBranches.meter.end_test(key, key, failures.empty?) }
        end
      end
    end

    # For RSpec::Core::FilterManager.
    module RSpecFilter
      def prune(examples) = super.select { |example| ImpactBranches.meter.planned?(Adapters.key(example)) }
    end

    # For RSpec::Core::Reporter.
    module RSpecReporter
      def example_started(example)
        ImpactBranches.meter.begin_test(Adapters.key(example))
        super
      end

      def example_finished(example)
        passed = example.execution_result.status == :passed
        ImpactBranches.meter.end_test(Adapters.key(example), example.full_description, passed)
        super
      end
    end

    class << self
      def install
        @trace = TracePoint.new(:end) { |event| adapt(event.self) }
        @trace.enable
      end

      def key(example)
        "#{ImpactBranches.meter.relative(example.metadata[:rerun_file_path])}[#{example.metadata[:scoped_id]}]"
      end

      private

      def adapt(klass)
        case NAME.bind_call(klass)
        when "Minitest::Test" then klass.prepend(MinitestCase).singleton_class.prepend(MinitestFilter)
        when "RSpec::Core::FilterManager" then klass.prepend(RSpecFilter)
        when "RSpec::Core::Reporter" then klass.prepend(RSpecReporter)
        end
      end
    end
  end
end
