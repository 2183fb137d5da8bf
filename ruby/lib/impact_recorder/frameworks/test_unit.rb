# frozen_string_literal: true

require_relative "minitest"

module ImpactRecorder
  module Frameworks
    # test-unit 3. Its cases are methods of classes, as Minitest's are, and are placed in the same way.
    module TestUnit
      TEST_CLASS = "Test::Unit::TestCase"
      # A driver has one list of the files that are simply required, whichever of the two frameworks runs them.
      FILES = "minitest"

      # One test method, with one row of its data.
      class Case < Minitest::Case
        def initialize(test)
          super(test.class, test.method_name, test)
        end

        def framework = "test-unit"
        def name = locator + "##{@test.local_name}".b
        alias name_in_source name
        def seconds = @test.elapsed_time
        def status = @failure ? :failed : @status || :passed
        attr_reader :failure

        def skipped = @status = :skipped

        def failed(message, backtrace)
          @failure = Failure.new(message, backtrace, "") if @failure.nil?
        end
      end

      # Wraps setup, body and teardown, and hears how they end.
      module Run
        # test-unit 3.7 chooses what to pass by the name of this parameter, here and for a suite.
        def run(worker_context, ...)
          test = TestUnit.cases[self] ||= Case.new(self)
          return if test.choice && Frameworks.driver.stopped?

          ended = Frameworks.case_began(test)
          super
        ensure
          # It has a time if it came to its end, also when `--stop-on-failure` throws from there.
          ended&.call if elapsed_time
          TestUnit.cases.delete(self)
        end

        def add_failure(message, backtrace, ...)
          TestUnit.cases[self]&.failed(message.to_s.b, backtrace)
          super
        end

        private

        def add_error(error)
          TestUnit.cases[self]&.failed("#{error.class}: ".b + Frameworks.message_of(error), error.backtrace)
          super
        end

        def add_omission(...) = super.tap { TestUnit.cases[self]&.skipped }
        def add_pending(...) = super.tap { TestUnit.cases[self]&.skipped }
      end

      # Wraps a class's `startup`, its cases, its subclasses and its `shutdown`.
      module Suite
        def run(worker_context, ...)
          has_finished = Choosing.stopped? and return

          ended = test_case && Frameworks.group_began { Minitest.label(test_case) }
          super.tap { has_finished = true }
        ensure
          Frameworks.cut_short { "the run was interrupted" } unless has_finished
          ended&.call
        end
      end

      # Hears of an error in `startup` or `shutdown`, which names a class and no method.
      module Result
        def add_error(error)
          Choosing.error(error.exception) unless error.method_name
          super
        end
      end

      # Sees all the cases that are collected, before the user's own filters narrow them.
      module Runner
        def run
          collect = @collector
          @collector = ->(runner) { TestUnit.collect(runner) { collect[runner] } }
          Choosing.run { super }
        ensure
          @collector = collect
        end
      end

      # Keeps to the cases that the driver chooses. Within a class they keep their order, which is rarely random.
      module Choosing
        @depth = 0

        class << self
          def run
            @depth += 1
            @driven = Frameworks.driver&.drives?(FILES) if @depth == 1
            driver.start(FILES, require_files: true) if driven?
            yield.tap { driver.ended if driven? }
          rescue ScriptError, StandardError => e
            # It runs in an exit handler, and the next one hides this error.
            error(e)
            raise
          ensure
            @depth -= 1
          end

          def choose(suite, is_filtered)
            return unless driven?

            tests = TestUnit.tests_in(suite).map { |test| TestUnit.cases[test] = Case.new(test) }
            driver.choose(FILES, tests, Minitest.loaded_files)
            driver.filtered if is_filtered
            TestUnit.narrow(suite) { |test| rank_of(test) }
            put_in_order(suite)
          end

          def stopped? = driven? && driver.stopped?

          def error(error) = (driver.error("", error) if driven?)

          private

          def driver = Frameworks.driver

          # A run that a test starts is none of the driver's.
          def driven? = @driven && @depth == 1

          def rank_of(test) = TestUnit.cases[test].choice&.rank

          def put_in_order(suite)
            suites, tests = suite.tests.partition { |it| TestUnit.suite?(it) }
            suites.each { |inner| put_in_order(inner) }
            ranked = Frameworks.by_rank(suites) { |inner| TestUnit.tests_in(inner).map { |it| rank_of(it) }.min }
            suite.tests.replace(tests + ranked)
          end
        end
      end

      @cases = {}.compare_by_identity

      class << self
        attr_reader :cases

        def install
          Libraries.on(TEST_CLASS, :run_test) do |test|
            Aliases.prepend_to(test, Run)
            test.singleton_class.prepend(Minitest::Homes)
          end
          Libraries.on("Test::Unit::TestSuite", :run) { |it| it.prepend(Suite) }
          Libraries.on("Test::Unit::TestResult", :add_error) { |it| it.prepend(Result) }
          Libraries.on("Test::Unit::AutoRunner", :process_args) { |it| it.prepend(Runner) }
        end

        # The same hooks serve.
        def install_choosing = nil

        # `ruby -rtest/unit` registers its exit handler before anyone else can.
        def after_run(&) = (::Test::Unit.at_exit(&) if defined?(::Test::Unit.run_at_exit_hooks))

        def suite?(test) = test.is_a?(::Test::Unit::TestSuite)

        def tests_in(suite) = suite.tests.flat_map { |test| suite?(test) ? tests_in(test) : [test] }

        # A class that is left no case runs no `startup`.
        def narrow(suite, &keeps)
          suite.tests.select! { |test| suite?(test) ? narrow(test, &keeps).any? : keeps.call(test) }
          suite.tests
        end

        def collect(runner)
          filters = runner.filters
          runner.filters = []
          suite = yield or return
          Frameworks.filtered { tests_in(suite).map { |test| Case.new(test).name } if filters.any? }
          Choosing.choose(suite, filters.any?)
          narrow(suite) { |test| filters.none? { |filter| filter[test] == false } } if filters.any?
          suite
        ensure
          runner.filters = filters
        end
      end
    end
  end
end
