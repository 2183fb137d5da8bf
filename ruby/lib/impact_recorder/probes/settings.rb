# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # The files that `config_for` parsed, whose values are asked for by key.
    module Settings
      # The file is still read as usual; this tells the selector how it was used.
      module ConfigFor
        def config_for(name, **)
          Guard.run do
            Native.note_path(:settings, name.is_a?(::Pathname) ? name : Settings.path_of(name, paths))
          end
          super
        end
      end

      def self.path_of(name, paths) = "#{paths["config"].existent.first.to_s.b}/#{name.to_s.b}.yml"

      def self.install = Libraries.on("Rails::Application", :config_for) { |app| app.prepend(ConfigFor) }
    end
  end
end
