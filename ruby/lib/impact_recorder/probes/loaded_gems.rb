# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The gems of which a process loaded anything, by the names of their folders, such as `rack-3.1.8`.
    module LoadedGems
      FOLDER = %r{(?<=/)[^/]+-\d[^/]*(?=/)}n

      class << self
        # A process that ends by `exit!` gets no last look, so each file is noted as it loads.
        def install
          TracePoint.new(:script_compiled) do |event|
            Guard.run { note(event.instruction_sequence.path) unless event.eval_script }
          end.enable
        end

        # Adds C extensions, and what loaded before the recorder. The empty name says that the list is whole.
        def finish
          $LOADED_FEATURES.each { |path| note(path) }
          specs = defined?(::Gem.loaded_specs) ? ::Gem.loaded_specs.values : []
          Native.note(:gem, specs.reject { |spec| in_own_folder?(spec) }.map(&:full_name) << "")
        end

        private

        def note(path) = Native.note(:gem, path.to_s.b.scan(FOLDER))

        # The files of Ruby's default gems, and of some of a distribution's, lie among others. They count as loaded.
        def in_own_folder?(spec)
          return false if spec.respond_to?(:default_gem?) && spec.default_gem?

          folder = "/#{spec.full_name}/"
          paths = spec.full_require_paths
          paths.all? { |path| "#{path}/".include?(folder) } && paths.any? { |path| ::FileTest.directory?(path) }
        end
      end
    end
  end
end
