# frozen_string_literal: true

module ImpactRecorder
  # Hears of each class body: to know the project's classes, and to attach to a library as it loads.
  module Definitions
    # Unbound, since classes override these and tests stub them.
    NAME = Module.instance_method(:name)
    ANCESTORS = Module.instance_method(:ancestors)
    LOCATION = Module.instance_method(:const_source_location)

    # Where the classes are defined that exist before the recorder listens.
    BUILT_IN = %r{\A(<|ruby\z)|\.(so|bundle)\z|rubygems(\.rb|/[^c])}

    @waiting = {}
    @opened = {}
    @project = {}

    class << self
      # The names of the modules that the project opened, each with whether someone else defined it.
      attr_reader :project

      # Yields the module of this name at the end of its first body in which `method` is defined.
      def on(name, method = nil, &block)
        (@waiting[name] ||= []) << [method, block]
      end

      def listen
        TracePoint.new(:class) { |event| opened(event.self, event.path) }.enable
        TracePoint.new(:end) { |event| closed(event.self) }.enable
        # What `ruby -r` names is loaded before RUBYOPT's entry.
        @waiting.keys.filter_map { |name| loaded(name) }.each { |mod| closed(mod) }
      end

      def name_of(mod) = NAME.bind_call(mod)

      def ancestors_of(mod) = ANCESTORS.bind_call(mod)

      def class?(mod) = Class === mod # rubocop:disable Style/CaseEquality

      private

      def loaded(name)
        name.split("::").reduce(Object) do |outer, inner|
          break unless outer.constants(false).include?(inner.to_sym) && !outer.autoload?(inner)

          outer.const_get(inner, false)
        end
      end

      def opened(mod, path)
        return unless (name = name_of(mod))

        adopt(mod, name) if Native.project_path(path)
        @opened[name] = true
      end

      def adopt(mod, name)
        foreign = @project.fetch(name) { @project[name] = @opened.key?(name) || built_in?(name) }
        Native.count_instances(mod) if !foreign && class?(mod) && !test_class?(mod)
      end

      def built_in?(name)
        file, = location = LOCATION.bind_call(Object, name)
        location == [] || BUILT_IN.match?(file || "")
      rescue NameError
        false
      end

      # The runner makes a test's instance before the test begins.
      def test_class?(mod) = ancestors_of(mod).any? { |ancestor| name_of(ancestor) == "Minitest::Runnable" }

      def closed(mod)
        @waiting[name_of(mod)]&.reject! do |method, block|
          next false unless method.nil? || defines?(mod, method) || defines?(mod.singleton_class, method)

          block.call(mod)
          true
        end
      end

      def defines?(mod, method) = mod.method_defined?(method) || mod.private_method_defined?(method)
    end
  end
end
