# frozen_string_literal: true

module ImpactRecorder
  module Frameworks
    # Minitest 5 and 6, on threads and in forked workers.
    module Minitest
      TEST_CLASS = "Minitest::Runnable"

      # One method of a test class. It has an instance only while it runs.
      class Case
        ASSERTION = /in [`'](?:[^#']+[#.])?(?:assert|refute|flunk|must|wont)/

        attr_accessor :choice

        def initialize(klass, method, test = nil)
          @klass = klass
          @method = method
          @test = test
        end

        def framework = "minitest"
        def locator = Minitest.label(@klass)
        def name = locator + "##{@method}".b
        alias name_in_source name
        def id(_project) = name
        def seconds = @test.time
        def retried = []
        def ran? = true

        # The file that defines the class, unless several test files reopen it. Which of those defines it
        # depends on the order of loading, so for a case from elsewhere the project may know better.
        def place(project)
          home, home_line = Minitest.homes[@klass]
          home = nil unless home && project.relative(home)
          method = @klass.instance_method(@method)
          return method.source_location if stays?(method, home, project)

          [project.home_of(name) || home, home_line]
        rescue NameError
          [home, home_line]
        end

        def status
          return :failed if error

          @test.failures.empty? ? :passed : :skipped
        end

        def failure = error && Failure.new(Frameworks.message_of(error), backtrace, "")

        private

        def error = @test.failures.find { |candidate| !candidate.is_a?(::Minitest::Skip) }

        def stays?(method, home, project)
          own = method.source_location&.then { |path, _| project.relative(path) } or return false

          home.nil? || own == project.relative(home) || (method.owner == @klass && TEST_FILE.match?(own.b))
        end

        # An assertion's place is where the test called it, however many helpers lie below.
        def backtrace
          frames = Array(error.backtrace)
          last = frames.rindex { |frame| ASSERTION.match?(frame.b) } unless error.is_a?(::Minitest::UnexpectedError)
          last ? frames.drop(last + 1) : frames
        end
      end

      # Wraps setup, body and teardown.
      module Run
        def run(...)
          test = Case.new(self.class, name, self)
          test.choice = Choosing.choice_of(self.class, name)
          return Choosing.skipped(self) if test.choice && Choosing.passes_over?(test.choice)

          ended = Frameworks.case_began(test)
          super.tap { ended.call }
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
          Guard.run { Minitest.note_home(klass, caller_locations) }
          super
        end
      end

      # Keeps to the cases that the driver chooses, in its order.
      module Choosing
        # Prepended to Minitest itself.
        module Entry
          def run(...) = Choosing.run { super }
          # By now every file is loaded, and no worker has started.
          def init_plugins(...) = super.tap { Choosing.choose }
          def __run(reporter, options) = Choosing.in_order(options) { super }
          def run_all_suites(reporter, options) = Choosing.in_order(options) { super }
        end

        # Prepended to the class of Minitest::Runnable.
        module Classes
          def runnables = Choosing.ranked(super)
        end

        # Prepended to the class of Minitest::Test.
        module Methods
          def runnable_methods = Choosing.wanted(self, super)
        end

        # Prepended to Minitest::TestTask, whose command requires every file that its globs match.
        module Task
          def make_test_cmd(globs = test_globs)
            # A checkpoint keeps the command that it booted with, whatever later runs want.
            return super if ENV.key?("IMPACT_WARM_UP") || !Frameworks.driver.drives?("minitest")

            wanted = Dir[*globs].then { |given| Frameworks.driver.files("minitest", given) & given }
            super(wanted.map { |path| path.gsub(/[*?\[\]{}\\]/) { |sign| "\\#{sign}" } })
          end
        end

        # The classes in an order that survives Minitest's shuffle.
        class Ranked < Array
          def shuffle(*) = to_a
          def reject = Ranked.new(super)
        end

        @depth = 0

        class << self
          def run
            @depth += 1
            yield
          rescue ScriptError, StandardError => e
            # Minitest runs in an exit handler, and the next one hides this error.
            driver.error("", e) if @depth == 1 && driver.drives?("minitest")
            raise
          ensure
            @depth -= 1
          end

          # A process may run Minitest once for each batch of files.
          def choose
            return unless @depth == 1 && driver.drives?("minitest")

            driver.start("minitest", require_files: true)
            cases = new_cases
            driver.choose("minitest", cases.values.flat_map(&:values), Minitest.loaded_files)
            @choices = cases.merge!(@choices || {})
          end

          def in_order(options)
            return yield unless choosing?

            driver.filtered if Minitest.filtered?(options)
            @ranking = true
            yield.tap { driver.ended }
          end

          def from_queue(queue)
            return yield unless queue && choosing?

            @queued = true
            yield.tap { driver.ended }
          end

          def passes_over?(choice) = driver.stopped? || (@queued && choice.rank.nil?)

          # Only the runner's own look at the classes is answered. One with no chosen case runs no hook.
          def ranked(classes)
            return classes unless @ranking

            @ranking = false
            Ranked.new(Frameworks.by_rank(classes.select { |klass| rank_of(klass) }) { |klass| rank_of(klass) })
          end

          def wanted(klass, names)
            return names unless choosing? && @choices.key?(klass)
            return [] if driver.stopped?

            chosen = names.select { |name| choice_of(klass, name)&.rank }
            order_matters?(klass) ? chosen : Frameworks.by_rank(chosen) { |name| choice_of(klass, name).rank }
          end

          def choice_of(klass, name) = (@choices.dig(klass, name.to_s)&.choice if choosing?)

          # A worker has to answer for each case that it is handed.
          def skipped(test)
            raise ::Minitest::Skip, driver.stopped? ? "stopped at the first failure" : "left out by impact"
          rescue ::Minitest::Skip => e
            test.failures << e
            test.time = 0
            ::Minitest::Result.from(test)
          end

          private

          def driver = Frameworks.driver

          # A run that a test starts is none of the driver's.
          def choosing? = @choices && @depth == 1

          def new_cases
            classes = ::Minitest::Runnable.runnables.select { |it| it <= ::Minitest::Test && !@choices&.key?(it) }
            classes.each_with_object({}.compare_by_identity) do |klass, cases|
              cases[klass] = klass.runnable_methods.map(&:to_s).sort.to_h { |name| [name, Case.new(klass, name)] }
            end
          end

          def rank_of(klass)
            @choices.key?(klass) ? @choices[klass].values.filter_map { |it| it.choice&.rank }.min : Float::INFINITY
          end

          def order_matters?(klass)
            %i[alpha sorted].include?(klass.respond_to?(:run_order) ? klass.run_order : klass.test_order)
          end
        end
      end

      @homes = ObjectSpace::WeakMap.new
      @places = {}

      class << self
        attr_reader :homes

        def install
          Libraries.on("Minitest::Runnable", :runnable_methods) do |runnable|
            runnable.singleton_class.prepend(Homes)
            Aliases.prepend_to_singleton(runnable, runnable.respond_to?(:run_suite) ? GroupSince6 : Group)
          end
          Libraries.on("Minitest::Test", :capture_exceptions) { |test| Aliases.prepend_to(test, Run) }
        end

        def install_choosing
          Libraries.on("Minitest::TestTask", :make_test_cmd) { |task| task.prepend(Choosing::Task) }
          Libraries.on("Minitest::Runnable", :runnable_methods) do |runnable|
            Aliases.prepend_to_singleton(::Minitest, Choosing::Entry)
            runnable.singleton_class.prepend(Choosing::Classes)
          end
          Libraries.on("Minitest::Test", :capture_exceptions) do |test|
            Aliases.prepend_to_singleton(test, Choosing::Methods)
          end
        end

        # `ruby -rminitest/autorun` registers its exit handler before anyone else can.
        def after_run(&) = (::Minitest.after_run(&) if defined?(::Minitest.after_run))

        def label(klass) = (klass.name || klass.to_s.gsub(/0x\h+/, "")).to_s.b

        def note_home(klass, locations)
          loading = locations.find { |location| location.label&.start_with?("<top ", "<main>") } || locations.last
          line = locations.find { |location| location.path == loading.path }.lineno
          place = [loading.absolute_path || loading.path, line]
          # A weak map also holds its values weakly.
          @homes[klass] = @places[place] ||= place
        end

        def loaded_files = $LOADED_FEATURES.select { |path| TEST_FILE.match?(path.b) } << $PROGRAM_NAME

        def filtered?(options) = options.values_at(:filter, :include, :exclude).any?

        # `runnable_methods` would seed the random numbers.
        def offered(klass) = klass.public_instance_methods.grep(/\Atest_/).map { |name| label(klass) + "##{name}".b }

        def group(klass, options)
          Frameworks.filtered { offered(klass) if filtered?(options) }
          ended = Frameworks.group_began { label(klass) }
          yield
        rescue Interrupt
          Frameworks.cut_short { "the run was interrupted" }
          raise
        ensure
          ended&.call
        end
      end
    end
  end
end
