# frozen_string_literal: true

module ImpactRunner
  # Bootsnap knows a file by its size and the second of its last save, so after two quick saves it serves the
  # first. A project file that was saved since the recording is read anew.
  module CompileCache
    # Prepended to the class of Bootsnap::CompileCache::Native.
    module Fetch
      def fetch(folder, path, handler, options)
        return super unless CompileCache.recent?(path)

        handler.input_to_output(File.binread(path), options)
      end
    end

    class << self
      def install
        %w[ISeq YAML JSON].each do |kind|
          ImpactRecorder::Libraries.on("Bootsnap::CompileCache::#{kind}", :install!) do
            ::Bootsnap::CompileCache::Native.singleton_class.prepend(Fetch)
            @plan = ImpactRunner.session&.plan || @plan
          end
        end
      end

      def recent?(path)
        own = @plan&.relative(path)
        own && !own.start_with?("vendor/") && File.ctime(path).to_i >= @plan.setting("saved_since").to_i
      rescue SystemCallError
        false
      end
    end
  end
end
