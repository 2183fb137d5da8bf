# frozen_string_literal: true

module ImpactRunner
  module Resident
    # Spares a fork the parsing of long YAML that an earlier one has parsed: in an application with many locales,
    # that takes longer than all else before the first test. The file is read each time and its text compared,
    # so nothing can be stale.
    module Parsed
      SHORTEST = 4096
      # With a tag, parsing may run anybody's code.
      TAG = /(?:^|[\s\[{,])![!<a-zA-Z]/n
      # Bound now, since tests stub these and the probes watch them.
      READ, WRITE, RENAME = [[IO, :binread], [IO, :binwrite], [File, :rename]].map do |owner, name|
        owner.method("#{name}#{ImpactRecorder::Watch::SUFFIX}")
      end
      # Active Support replaces it by one that takes no keywords.
      LOAD = Marshal.method(:load)
      # Stands for a keyword that the caller left out.
      ABSENT = Object.new

      @frozen = {}

      class << self
        def install
          @folder = ENV.fetch(VARIABLE)
          ImpactRecorder::Libraries.on("Psych", :unsafe_load) do |psych|
            %i[unsafe_load safe_load].each { |name| wrap(psych, name) }
          end
        end

        # Before the last checkpoint. Translations are parsed frozen, so its forks can share them as they are.
        def load_ahead
          return unless defined?(::I18n.backend)

          path = "#{@folder}/frozen"
          @frozen = stored(path, :all, freeze: true) || (rehearse(path) && stored(path, :all, freeze: true)) || {}
        end

        # The block parses the source that it is given.
        def fetch(name, source, options)
          text = text_of(source) or return yield(source)
          key = [name, text.encoding.name, options.except(:filename).inspect, text.b].map { |it| it.to_s.b }.join("\0")
          data = @frozen[key] || through_disk(key, options) { yield(source) }
          @frozen[key] = data if @is_rehearsal && options[:freeze]
          data
        end

        private

        def through_disk(key, options)
          path = "#{@folder}/#{key.hash}.parsed"
          stored(path, key, options) || yield.tap { |data| store(path, key, data) }
        end

        # In a process of its own, since a test file may yet add to the translations that I18n is to load.
        def rehearse(path)
          child = Process.fork do
            @is_rehearsal = true
            ::I18n.backend.eager_load!
            store(path, :all, @frozen)
          ensure
            Process.exit!(0)
          end
          Process.wait(child)
        rescue SystemCallError
          nil
        end

        # In place, since a prepended method and Minitest's `stub` would call one another for ever.
        def wrap(psych, name)
          original = psych.method(name)
          (kind, first), *others = original.parameters
          return unless kind == :req && others.all? { |other, _| other == :key }

          wrapper = with_parameters(first, others.map(&:last)).call(
            ->(source, options) { fetch(name, source, options) { |it| original.call(it, **options) } }
          )
          psych.singleton_class.remove_method(name)
          psych.define_singleton_method(name, &wrapper)
        end

        # Rails tells the versions of Psych apart by the parameters of these methods, so they have to stay.
        def with_parameters(first, keys)
          module_eval(
            # ->(body) { ->(yaml, aliases: ABSENT) { body.call(yaml, { aliases: }.reject { ABSENT.equal?(_2) }) } }
            <<~RUBY, __FILE__, __LINE__ + 1
              ->(body) { ->(#{first}, #{keys.map { |key| "#{key}: ABSENT" }.join(", ")}) {
                body.call(#{first}, { #{keys.map { |key| "#{key}:" }.join(", ")} }.reject { ABSENT.equal?(_2) }) } }
            RUBY
          )
        end

        def text_of(source)
          is_whole_file = source.instance_of?(File) && source.stat.file? && source.pos <= 3
          text = is_whole_file ? source.pos.then { |start| source.read.tap { source.pos = start } } : source
          text if text.instance_of?(String) && text.bytesize >= SHORTEST && !TAG.match?(text.b)
        end

        def stored(path, key, options)
          its_key, data = LOAD.call(READ.call(path), freeze: options[:freeze])
          data if its_key == key
        rescue StandardError
          nil
        end

        def store(path, key, data)
          draft = "#{path}.#{Process.pid}"
          WRITE.call(draft, Marshal.dump([key, data]))
          RENAME.call(draft, path)
        rescue StandardError
          nil
        end
      end
    end
  end
end
