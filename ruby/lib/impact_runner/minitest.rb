# frozen_string_literal: true

module ImpactRunner
  # Filters, orders and reports Minitest's cases, in 5 and 6, on threads and in forked workers.
  module Minitest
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
        Minitest.homes.note(klass, caller_locations)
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

    @homes = Homes.new
    @items = {}.compare_by_identity
    @depth = 0

    class << self
      attr_reader :homes

      def run
        @depth += 1
        yield
      ensure
        @depth -= 1
      end

      def place
        session = (ImpactRunner.session if @depth == 1) or return

        session.load_files if session.plan.adds_files?
        @session = ImpactRunner.claim
        @items = test_classes.to_h { |klass| [klass, @homes.items_of(klass, session.plan)] }.compare_by_identity
        @session.place(@items.values.flat_map(&:values), loaded_files)
      end

      def in_order
        return yield unless @depth == 1 && @session

        @ranking = true
        yield.tap { @session.ended }
      end

      # Only the runner's own look at the classes is answered. One with no planned case runs no hook.
      def ranked(classes)
        return classes unless @ranking

        @ranking = false
        Ranked.new(by_rank(classes.map { |klass| [klass, rank_of(klass)] }.select(&:last)))
      end

      def wanted(klass, names)
        return names unless @depth == 1 && @items.key?(klass)
        return [] if stopped?

        ranks = names.to_h { |name| [name, @items[klass][name.to_s]&.rank] }.compact
        order_matters?(klass) ? ranks.keys : by_rank(ranks)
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

        details = @session.failure(@session.message_of(failure), backtrace_of(failure))
        @session.result(item, :failed, test.time, details)
        @session.failed(item)
      end

      private

      def test_classes = ::Minitest::Runnable.runnables.select { |klass| klass <= ::Minitest::Test }

      def by_rank(pairs) = pairs.sort_by.with_index { |(_, rank), at| [rank, at] }.map(&:first)

      def rank_of(klass) = @items.key?(klass) ? @items[klass].values.filter_map(&:rank).min : Float::INFINITY

      def order_matters?(klass)
        %i[alpha sorted].include?(klass.respond_to?(:run_order) ? klass.run_order : klass.test_order)
      end

      def loaded_files
        features = $LOADED_FEATURES.select { |path| TEST_FILE.match?(path.b) } << $PROGRAM_NAME
        @session.plan.paths("minitest") & features.map { |path| @session.plan.relative(path) }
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
