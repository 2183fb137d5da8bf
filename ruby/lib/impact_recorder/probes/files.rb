# frozen_string_literal: true

module ImpactRecorder
  module Probes
    # Files read, written and asked about, and folders listed. Pathname, CSV, YAML and the rest go through these.
    module Files
      QUESTIONS = %i[exist? file? directory? readable? executable? symlink?].freeze
      MEASURES = %i[size size? zero? empty?].freeze

      def self.install
        Watch.singleton_methods_of(IO, %i[read binread readlines foreach copy_stream], :read)
        Watch.singleton_methods_of(IO, %i[write binwrite], :write)
        Watch.singleton_methods_of(IO, %i[sysopen], :open)
        Watch.singleton_methods_of(File, %i[link], :read)
        Watch.instance_methods_of(IO, %i[reopen], :open)
        Watch.instance_methods_of(File, %i[initialize], :open)
        [Kernel, Kernel.singleton_class].each { |owner| Watch.instance_methods_of(owner, %i[open], :open) }
        install_questions
        install_listings
      end

      def self.install_questions
        [File, FileTest].each do |owner|
          Watch.singleton_methods_of(owner, QUESTIONS, :probe)
          Watch.singleton_methods_of(owner, MEASURES, :read)
        end
        Watch.singleton_methods_of(File, %i[stat lstat mtime], :probe)
        Watch.singleton_methods_of(File, %i[realpath], :resolve)
        Watch.singleton_methods_of(File, %i[rename], :rename)
      end

      def self.install_listings
        Watch.singleton_methods_of(Dir, %i[exist?], :probe)
        Watch.singleton_methods_of(Dir, %i[glob []], :glob)
        Watch.singleton_methods_of(Dir, %i[entries children each_child foreach open empty?], :list)
        Watch.instance_methods_of(Dir, %i[initialize], :list)
      end
    end
  end
end
