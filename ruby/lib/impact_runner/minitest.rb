# frozen_string_literal: true

module ImpactRunner
  # Filters, orders and reports Minitest's cases, in 5 and 6, on threads and in forked workers.
  module Minitest
    TEST_FILE = %r{(_test|_spec|(\A|/)test_(?!helper)[^/]*)\.rb\z}
    ASSERTION = /in [`'](?:[^#']+[#.])?(?:assert|refute|flunk|must|wont)/

    # Prepended to Minitest itself.
    module Entry
      def run(...)
        Minitest.run { super }
      end

      # By now every file is loaded, and no worker has started.
      def init_plugins(...)
        super.tap { Minitest.place }
      end

      def __run(...)
        Minitest.in_order { super }
      end

      def run_all_suites(...)
        Minitest.in_order { super }
      end
    end

    # Prepended to the class of Minitest::Runnable.
    module Classes
      def inherited(klass)
        Minitest.note_home(klass, caller_locations)
        super
      end

      def runnables = Minitest.ranked(super)
    end

    # Prepended to the class of Minitest::Test.
    module Methods
      def runnable_methods = Minitest.wanted(self, super)
    end

    # Wraps setup, body and teardown.
    module Case
      def run(...)
        item = Minitest.item_of(self) or return super
        return Minitest.skipped(self) if Minitest.stopped?

        super.tap { Minitest.report(item, self) }
      end
    end

    # The classes in an order that survives Minitest's shuffle.
    class Ranked < Array
      def shuffle(*) = to_a
      def reject = Ranked.new(super)
    end

    HOOKS = {
      "Minitest::Runnable" => [:runnable_methods, lambda do |runnable|
        ::Minitest.singleton_class.prepend(Entry)
        runnable.singleton_class.prepend(Classes)
      end],
      "Minitest::Test" => [:capture_exceptions, ->(test) { test.prepend(Case).singleton_class.prepend(Methods) }]
    }.freeze

    @homes = {}.compare_by_identity
    @items = {}.compare_by_identity
    @depth = 0

    class << self
      def run
        @depth += 1
        yield
      ensure
        @depth -= 1
      end

      def note_home(klass, locations)
        loading = locations.find { |location| location.label&.start_with?("<top ", "<main>") } || locations.last
        @homes[klass] = [loading.absolute_path || loading.path, locations.find { |it| it.path == loading.path }.lineno]
      end

      def place
        return unless @depth == 1 && (session = ImpactRunner.claim)

        @session = session
        session.plan.files_to_load("minitest").each { |path| require path } if session.plan.adds_files?
        classes = ::Minitest::Runnable.runnables.select { |klass| klass <= ::Minitest::Test }
        @items = classes.each_with_object({}.compare_by_identity) { |klass, all| all[klass] = items_of(klass) }
        @session.place(@items.values.flat_map(&:values), loaded_files)
      end

      def in_order
        @ranking = @depth == 1 && @session
        yield
      end

      # Only the runner's own look at the classes is answered. One with no planned case runs no hook.
      def ranked(classes)
        return classes unless @ranking

        @ranking = false
        ranks = classes.map { |klass| @items.key?(klass) ? @items[klass].values.filter_map(&:rank).min : Float::INFINITY }
        Ranked.new(classes.zip(ranks).select(&:last).sort_by.with_index { |(_, rank), at| [rank, at] }.map(&:first))
      end

      def wanted(klass, names)
        items = (@items[klass] if @depth == 1) or return names
        return [] if stopped?

        kept = names.select { |name| items[name.to_s]&.rank }
        order_matters?(klass) ? kept : kept.sort_by.with_index { |name, at| [items[name.to_s].rank, at] }
      end

      def item_of(test) = (@items[test.class]&.[](test.name.to_s) if @depth == 1)

      def stopped? = @session.stopped?

      # A worker has to answer for each case that was queued before the stop.
      def skipped(test)
        raise ::Minitest::Skip, "stopped at the first failure"
      rescue ::Minitest::Skip => e
        test.failures << e
        test.time = 0
        ::Minitest::Result.from(test)
      end

      def report(item, test)
        failure = test.failures.find { |candidate| !candidate.is_a?(::Minitest::Skip) }
        return @session.result(item, test.failures.empty? ? :passed : :skipped, test.time) unless failure

        @session.result(item, :failed, test.time, @session.failure(@session.message_of(failure), backtrace_of(failure)))
        @session.failed(item)
      end

      private

      def order_matters?(klass) = %i[alpha sorted].include?(klass.respond_to?(:test_order) ? klass.test_order : klass.run_order)

      def loaded_files
        features = $LOADED_FEATURES.select { |path| TEST_FILE.match?(path.b) } << $PROGRAM_NAME
        @session.plan.paths("minitest") & features.map { |path| @session.plan.relative(path) }
      end

      def items_of(klass)
        label = (klass.name || klass.to_s.gsub(/0x\h+/, "")).b
        klass.runnable_methods.map(&:to_s).sort.to_h do |method|
          name = label + "##{method}".b
          path, line = place_of(klass, method)
          [method, Item.new(@session.plan.home_of(name) || path || "", line || 0, name, label)]
        end
      end

      # As the recorder has it: the file that defines the class, unless several test files reopen it.
      def place_of(klass, name)
        method = klass.instance_method(name)
        own, home = [method.source_location, @homes[klass]].map { |file, line| [file && @session.plan.relative(file), line] }
        return home unless own.first
        return own if home.first.nil? || own.first == home.first

        method.owner == klass && TEST_FILE.match?(own.first) ? own : home
      rescue NameError
        []
      end

      # An assertion's place is where the test called it, however many helpers lie below.
      def backtrace_of(failure)
        frames = Array(failure.backtrace)
        last = frames.rindex { |frame| ASSERTION.match?(frame.b) } unless failure.is_a?(::Minitest::UnexpectedError)
        last ? frames.drop(last + 1) : frames
      end
    end
  end
end
